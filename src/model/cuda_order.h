#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.h"

namespace gpuwhy {

using Environment = std::map<std::string, std::string>;

// The variables that say which GPUs a job sees and which job it is. No other is ever recorded.
// They are ours, unless `command` starts with `env NAME=VALUE`.
Environment gpu_and_job_variables(const std::vector<std::string>& command = {});

struct CudaCandidate {
  DeviceIdentity identity;
  bool accessible = true;
  std::vector<std::string> mig_uuids;
};

// How a CUDA program would see one device.
struct CudaView {
  bool maybe_visible = false;
  std::optional<int> ordinal;  // the N of cuda:N, where it is certain
};

// One view for each candidate. CUDA puts the fastest card first unless CUDA_DEVICE_ORDER says
// otherwise, so among unlike cards a number in CUDA_VISIBLE_DEVICES does not identify one.
std::vector<CudaView> cuda_views(const std::vector<CudaCandidate>& devices,
                                 const Environment& environment);

CudaCandidate cuda_candidate(const DeviceSnapshot& device);

}  // namespace gpuwhy
