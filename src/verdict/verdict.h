#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/failure.h"
#include "model/run.h"
#include "verdict/energy.h"

namespace gpuwhy {

struct Finding {
  std::string kind;
  std::optional<int> device_index;
  std::optional<int> rank;
  Span span;  // on the recording's clock
  std::string summary;
  std::vector<std::string> evidence;
  std::vector<std::string> suggestions;
};

// Over the time that the job held the device.
struct DeviceSummary {
  DeviceIdentity identity;
  std::optional<int> cuda_ordinal;
  bool inferred = false;
  Nanos held{};
  std::optional<double> busy_percent;
  std::optional<double>
      peak_memory_bytes;  // the job's own where the driver tells, else the device's
  std::optional<double> peak_device_memory_bytes;
  std::optional<double> memory_total_bytes;
  Energy energy;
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
  std::vector<DeviceSummary> devices;
  std::vector<Finding> findings;
  std::vector<std::string> notes;  // what limits the verdict
};

// A pure function of the recording.
Verdict judge(const Run& run);

}  // namespace gpuwhy
