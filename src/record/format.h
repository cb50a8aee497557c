#pragma once

#include "model/recording_names.h"
#include "model/run.h"
#include "perfetto/event.h"

// The events of a recording, each written and read side by side. docs/recording.md describes them.
namespace gpuwhy::format {

using perfetto::Event;

// The caller sets the track, and the time where the value has none.
Event to_event(const JobStart& start);
Event to_event(const JobExit& exit);
Event to_event(const EndRequest& request);
Event to_event(const DriverInfo& driver);
Event to_event(const DeviceIdentity& identity, const std::vector<std::string>& mig_uuids);
Event to_event(const StateChange& change);
Event to_event(const RecordedXid& xid);
Event to_event(const TenantIdentity& tenant);
Event to_event(const OutputExcerpt& excerpt);
Event text_event(const char* name, const std::string& text);

std::optional<int64_t> version_of(const Event& start);
JobStart read_start(const Event& event);
JobExit read_exit(const Event& event);
EndRequest read_end_request(const Event& event);
DriverInfo read_driver(const Event& event);
void read_device(const Event& event, RecordedDevice& device);
StateChange read_state(const Event& event);
RecordedXid read_xid(const Event& event);
TenantIdentity read_tenant(const Event& event);
OutputExcerpt read_excerpt(const Event& event);
std::string read_text(const Event& event);

}  // namespace gpuwhy::format
