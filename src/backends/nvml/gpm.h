#pragma once

#include <optional>

#include "backends/nvml/api.h"

namespace gpuwhy::nvml {

// SM, tensor and DRAM activity between two calls of `read`, on Hopper and later.
class Gpm {
 public:
  explicit Gpm(const Api& api) : api_(api) {}
  Gpm(const Gpm&) = delete;
  Gpm& operator=(const Gpm&) = delete;
  ~Gpm();

  // With `gpu_instance`, reads that MIG instance of the device.
  void read(Handle device, std::optional<int> gpu_instance, Readings<Metric>& readings);

 private:
  Return take_sample(Handle device, std::optional<int> gpu_instance);

  const Api& api_;
  GpmSample earlier_ = nullptr;
  GpmSample later_ = nullptr;
  bool has_earlier_ = false;
};

}  // namespace gpuwhy::nvml
