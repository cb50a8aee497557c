#pragma once

#include "backends/drm/clients.h"

namespace gpuwhy::drm {

struct FoundCard {
  Card card;
  DeviceIdentity identity;
  std::vector<KfdNode> nodes;
};

std::unique_ptr<DeviceSource> make_device(FoundCard found, std::shared_ptr<Machine> machine);

}  // namespace gpuwhy::drm
