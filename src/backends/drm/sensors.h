#pragma once

#include <memory>

#include "backends/drm/card.h"
#include "backends/drm/clients.h"

namespace gpuwhy::drm {

// One vendor's files. Reading any of them may wake the card.
class Sensors {
 public:
  virtual ~Sensors() = default;
  virtual void read(Cost cost, DeviceSnapshot& device) = 0;

  // For a driver that has no busy share of its own.
  virtual void take_clients(const Clients::Listing&, DeviceSnapshot&) {}
};

std::unique_ptr<Sensors> make_amd_sensors(const Card& card);
std::unique_ptr<Sensors> make_intel_sensors(const Card& card);

}  // namespace gpuwhy::drm
