#include "backends/backend.h"

#include "backends/nvml/discovery.h"

namespace gpuwhy {

std::vector<Backend> all_backends(const Roots& roots) {
  return {{"nvidia", [roots] { return nvml::discover(roots); }}};
}

}  // namespace gpuwhy
