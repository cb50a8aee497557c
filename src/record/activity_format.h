#pragma once

#include "model/activity.h"
#include "model/recording_names.h"
#include "perfetto/event.h"

// The summaries of instrumented processes, as events. docs/recording.md describes them.
namespace gpuwhy::format {

perfetto::Event to_event(const ProcessIdentity& identity);
perfetto::Event to_event(int64_t thread, const StepWindow& window);
perfetto::Event to_event(int64_t thread, const Progress& progress);
perfetto::Event to_event(const std::string& scope, const ScopeTotal& since_last);
perfetto::Event dropped_event(int64_t since_last);

// Applies any of the above.
void read_activity(const perfetto::Event& event, ProcessActivity& process);

}  // namespace gpuwhy::format
