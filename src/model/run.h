#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "model/activity.h"
#include "model/series.h"
#include "model/snapshot.h"
#include "model/visibility.h"

// A recording in memory. Times are on the recording's clock.
namespace gpuwhy {

struct JobStart {
  Nanos time{};
  Nanos unix_time{};
  Nanos interval{};
  std::string hostname;
  std::string command;  // with secrets masked
  int pid = 0;
  Environment environment;
  bool in_pid_namespace = false;
};

// What wait4 said. The figures are those that GNU time prints.
struct JobExit {
  Nanos time{};
  std::optional<int> exit_code;
  std::optional<int> signal;
  Nanos user_time{};
  Nanos system_time{};
  double peak_rss_bytes = 0;  // of its largest process
};

// A signal to the supervisor that asks the job to end.
struct EndRequest {
  Nanos time{};
  int signal = 0;
  bool is_from_kernel = false;
  int sender_pid = 0;       // 0 if it is outside our PID namespace
  std::string sender_name;  // empty if it had already gone
};

enum class Owner : uint8_t { unknown, job, other };
constexpr auto names_of(Owner) { return std::array{"unknown", "job", "other"}; }

struct TenantIdentity {
  int pid = 0;
  Owner owner = Owner::unknown;
  std::string name;
  std::string user;
  std::optional<int> gpu_instance;
  bool in_first_listing = false;  // already there when we first looked
};

// One process's stay on one device.
struct Tenant {
  TenantIdentity identity;
  Span stay;
  PerMetric<TenantMetric, Series> series;
};

struct RecordedXid {
  Nanos time{};
  int code = 0;
  int64_t count = 1;  // since the sample before
};

struct StateChange {
  Nanos time{};
  DeviceState state = DeviceState::ok;
  std::string problem;
};

struct RecordedDevice {
  DeviceIdentity identity;
  std::vector<std::string> mig_uuids;
  PerMetric<Metric, Series> series;
  Series process_count;  // a gap where the list could not be read
  std::deque<Tenant> tenants;
  std::vector<RecordedXid> xids;
  std::vector<StateChange> states;
};

// The few lines of the job's output that tell of a failure, with secrets masked.
struct OutputExcerpt {
  Nanos time{};  // when they were first seen
  std::string stream;
  std::optional<int64_t> line;
  std::string code;
  std::string lines;
};

struct Run {
  JobStart start;
  std::optional<JobExit> exit;
  Nanos last_time{};
  bool still_recording = false;
  bool stopped_early = false;  // the exit is known, but the recording ended before it
  std::vector<DriverInfo> drivers;
  std::deque<RecordedDevice> devices;
  PerMetric<HostMetric, Series> host;
  PerMetric<JobMetric, Series> job;
  std::deque<ProcessActivity> processes;  // those that used the library
  OutputExcerpt excerpt;
  std::vector<EndRequest> end_requests;
  std::string launcher;            // a program in the job that starts work outside its tree
  std::vector<std::string> notes;  // whatever was lost or could not be read

  // A recording that simply stops was killed with its job.
  bool ended_badly() const { return exit ? exit->exit_code != 0 : !still_recording; }

  Span span() const { return {start.time, exit && !stopped_early ? exit->time : last_time}; }
};

}  // namespace gpuwhy
