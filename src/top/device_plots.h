#pragma once

#include "render/table.h"
#include "top/widgets.h"

namespace gpuwhy::top {

struct DevicePlots {
  DevicePlots(const Machine& machine, const DeviceSnapshot& device);

  Plot busy, memory, power, temperature, tensor, sm, clock;
};

// Its state if that is not ok; or else a recent Xid, or why its clocks are down. Often nothing.
Cell device_alert(const DeviceSnapshot& device, Nanos time);

}  // namespace gpuwhy::top
