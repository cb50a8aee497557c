#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/failure.h"
#include "model/run.h"
#include "verdict/energy.h"
#include "verdict/steps.h"

namespace gpuwhy {

struct Analysis;

struct Finding {
  std::string kind;
  std::optional<int> device_index;
  std::optional<int> rank;
  Span span;  // on the recording's clock
  std::string summary;
  std::vector<std::string> evidence;
  std::vector<std::string> suggestions;
  std::string node;  // in a job of several
};

// Over the time that the job held the device.
struct DeviceSummary {
  DeviceIdentity identity;
  DeviceView view;
  bool inferred = false;
  Nanos held{};
  std::optional<double> busy_percent;
  std::optional<double>
      peak_memory_bytes;  // the job's own where the driver tells, else the device's
  std::optional<double> peak_device_memory_bytes;
  std::optional<double> memory_total_bytes;
  Energy energy;
};

// Scopes that a thread never left.
struct Unfinished {
  ProcessIdentity process;
  Progress progress;
};

struct Verdict {
  JobStart start;
  std::optional<JobExit> exit;
  bool complete = false;
  bool still_running = false;
  Nanos duration{};
  std::optional<double> cpu_seconds;
  std::optional<double> peak_tree_rss_bytes;
  Failure failure;
  std::optional<EndRequest> end_request;  // if that is what `failure` tells of
  std::vector<DeviceSummary> devices;
  std::optional<StepSummary> steps;
  std::vector<ScopeCost> scopes;
  std::vector<Unfinished> unfinished;  // only of a job that did not succeed
  int64_t dropped_records = 0;
  std::vector<Finding> findings;
  std::shared_ptr<const Analysis> profiles;  // of the traces beside the recording, if any
  std::vector<std::string> notes;            // what limits the verdict
};

// A pure function of the recording.
Verdict judge(const Run& run);

// Only the findings that make sense of a machine that is watched, whoever's work is on it.
std::vector<Finding> find_on_devices(const Run& run);

}  // namespace gpuwhy
