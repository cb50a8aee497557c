#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/nvml/api.h"

namespace gpuwhy::nvml {

struct Driver {
  std::shared_ptr<Api> api;
  std::string version;
  Roots roots;
};

// `pci_address` may be empty; the driver's answer replaces it.
std::unique_ptr<DeviceSource> make_device(Driver driver, int index, std::string pci_address);

}  // namespace gpuwhy::nvml
