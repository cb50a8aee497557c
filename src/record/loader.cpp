#include "record/loader.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <unordered_map>

#include "base/fd.h"
#include "perfetto/reader.h"
#include "perfetto/trace_file.h"
#include "record/activity_format.h"
#include "record/format.h"

namespace gpuwhy {
namespace {

using perfetto::Event;
using perfetto::TrackId;

class Loader : public perfetto::Visitor {
 public:
  void on_track(const perfetto::Track& track) override {
    ++items_;
    if (track.counter_unit.empty()) {
      Group& group = groups_[track.id];
      group.parent = track.parent;
      const bool is_ours = track.parent == 0 && track.pid == 0;  // a process may have any name
      group.is_job = is_ours && track.name == format::name::job_track;
      group.is_host = is_ours && track.name == format::name::host_track;
    } else {
      counters_[track.id] = find_series(track.parent, track.name.substr(track.name.rfind(' ') + 1));
    }
  }

  void on_counter(TrackId track, Nanos time, double value) override {
    ++items_;
    const auto found = counters_.find(track);
    if (found == counters_.end()) {
      ++orphans_;
      return;
    }
    run_.last_time = std::max(run_.last_time, time);
    if (found->second != nullptr) found->second->append(time, value);
  }

  void on_event(const Event& event) override {
    ++items_;
    const auto found = groups_.find(event.track);
    if (found == groups_.end()) {
      ++orphans_;
      return;
    }
    run_.last_time = std::max(run_.last_time, event.time);
    Group& group = found->second;
    if (event.name == format::name::missing) {
      for (const perfetto::Annotation& metric : event.annotations) {
        if (Series* series = find_series(event.track, metric.name)) {
          series->append(event.time, std::nullopt);
        }
      }
    } else if (group.is_job || group.is_host) {
      on_job_event(event);
    } else if (event.name == format::name::process || group.process != nullptr) {
      if (group.process == nullptr) group.process = &run_.processes.emplace_back();
      format::read_activity(event, *group.process);
    } else if (group.parent == 0) {
      on_device_event(event, group);
    } else {
      on_tenant_event(event, group);
    }
  }

  // The start comes within a few packets, so another program's trace is refused at once.
  bool wants_more() const override { return version_ ? version_ <= format::version : items_ < 16; }

  Result<Run> finish(const perfetto::Damage& damage) {
    if (!version_) return fail("it is not a gpuwhy recording, or was cut off in its first packets");
    if (version_ > format::version) {
      return fail(
          fmt::format("it has format version {}, and this gpuwhy reads up to {}: upgrade it",
                      *version_, format::version));
    }
    for (RecordedDevice& device : run_.devices) {
      for (Tenant& tenant : device.tenants)
        tenant.stay.end = std::min(tenant.stay.end, run_.last_time);
    }
    if (damage.unread_bytes > 0 && !run_.still_recording) {
      run_.notes.push_back(
          fmt::format("The recording's last {} bytes are torn or damaged, and were "
                      "not read.",
                      damage.unread_bytes));
    }
    if (damage.bad_packets + orphans_ > 0) {
      run_.notes.push_back(fmt::format("{} damaged packets in the recording were skipped.",
                                       damage.bad_packets + orphans_));
    }
    return std::move(run_);
  }

  void set_still_recording(bool live) { run_.still_recording = live; }

 private:
  struct Group {
    TrackId parent = 0;
    bool is_job = false;
    bool is_host = false;
    RecordedDevice* device = nullptr;
    Tenant* tenant = nullptr;
    ProcessActivity* process = nullptr;
  };

  // Null for the counters that no verdict reads, such as a MIG instance's.
  Series* find_series(TrackId track, std::string_view metric) {
    const Group& group = groups_[track];
    if (group.is_job) return run_.job.find(metric);
    if (group.is_host) return run_.host.find(metric);
    if (group.tenant != nullptr) return group.tenant->series.find(metric);
    if (group.device == nullptr) return nullptr;
    if (metric == format::name::process_count) return &group.device->process_count;
    return group.device->series.find(metric);
  }

  void on_job_event(const Event& event) {
    if (event.name == format::name::start) {
      if (version_) {
        run_.notes.emplace_back("The file holds more than one recording; they are mixed here.");
        return;
      }
      version_ = format::version_of(event);
      run_.start = format::read_start(event);
    } else if (event.name == format::name::exit) {
      run_.exit = format::read_exit(event);
    } else if (event.name == format::name::end_request) {
      run_.end_requests.push_back(format::read_end_request(event));
    } else if (event.name == format::name::launcher) {
      run_.launcher = format::read_text(event);
    } else if (event.name == format::name::excerpt) {
      run_.excerpt = format::read_excerpt(event);
    } else if (event.name == format::name::note) {
      run_.notes.push_back(format::read_text(event));
    } else if (event.name == format::name::driver) {
      const DriverInfo driver = format::read_driver(event);
      std::erase_if(run_.drivers, [&](const auto& old) { return old.vendor == driver.vendor; });
      run_.drivers.push_back(driver);
    }
  }

  void on_device_event(const Event& event, Group& group) {
    if (event.name == format::name::device) {
      if (group.device == nullptr) group.device = &run_.devices.emplace_back();
      format::read_device(event, *group.device);
    } else if (group.device == nullptr) {
      ++orphans_;
    } else if (event.name == format::name::state) {
      group.device->states.push_back(format::read_state(event));
    } else if (event.name == format::name::xid) {
      group.device->xids.push_back(format::read_xid(event));
    }
  }

  void on_tenant_event(const Event& event, Group& group) {
    RecordedDevice* device = groups_[group.parent].device;
    if (event.name == format::name::tenant && device != nullptr) {
      if (group.tenant == nullptr) {
        group.tenant = &device->tenants.emplace_back();
        group.tenant->stay = {event.time, Nanos::max()};
      }
      group.tenant->identity = format::read_tenant(event);
    } else if (event.type == perfetto::EventType::end && group.tenant != nullptr) {
      group.tenant->stay.end = event.time;
    }
  }

  Run run_;
  std::optional<int64_t> version_;
  std::unordered_map<TrackId, Group> groups_;
  boost::unordered_flat_map<TrackId, Series*> counters_;
  size_t items_ = 0;
  size_t orphans_ = 0;
};

}  // namespace

Result<Run> load_recording(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return fail_with_errno("cannot read " + path);
  Loader loader;
  loader.set_still_recording(perfetto::is_being_written(file.get()));
  return perfetto::read_trace(file.get(), loader)
      .and_then([&](const perfetto::Damage& damage) { return loader.finish(damage); })
      .map_error([&](const std::string& why) { return "cannot read " + path + ": " + why; });
}

}  // namespace gpuwhy
