#pragma once

#include "top/widgets.h"

namespace gpuwhy::top {

struct DevicePlots {
  DevicePlots(const Machine& machine, const DeviceSnapshot& device);

  Plot busy, memory, power, temperature, tensor, sm, clock;
};

}  // namespace gpuwhy::top
