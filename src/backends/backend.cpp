#include "backends/backend.h"

#include "backends/drm/discovery.h"
#include "backends/nvml/discovery.h"
#include "backends/nvml/kernel_files.h"

namespace gpuwhy {

std::vector<Backend> all_backends(const Roots& roots) {
  return {{"nvidia", [roots] { return nvml::discover(roots); },
           nvml::bound_pci_addresses(roots).size()},
          {"amd", [roots] { return drm::discover(roots, "amd"); }},
          {"intel", [roots] { return drm::discover(roots, "intel"); }}};
}

}  // namespace gpuwhy
