#pragma once

#include <vector>

#include "backends/nvml/api.h"
#include "model/snapshot.h"

namespace gpuwhy::nvml {

// The compute, graphics and MPS processes of a device or MIG instance, each once.
Reply<std::vector<GpuProcess>> list_processes(const Api& api, Handle device,
                                              std::string_view driver_version);

// Each process's share of GPU time since the last call.
class ProcessUtilization {
 public:
  void read(const Api& api, Handle device, std::vector<GpuProcess>& processes);

 private:
  Count last_seen_microseconds_ = 0;
};

}  // namespace gpuwhy::nvml
