#pragma once

#include <map>
#include <vector>

#include "backends/nvml/gpm.h"
#include "model/snapshot.h"

namespace gpuwhy::nvml {

// The MIG instances of one device. Their handles go stale when an operator repartitions it, so
// none is kept between calls.
class Mig {
 public:
  explicit Mig(const Api& api) : api_(api) {}

  std::vector<MigInstance> read_instances(Handle parent);

  // For a user who may list an instance's processes but not the parent's.
  Reply<std::vector<GpuProcess>> list_processes(Handle parent, std::string_view driver_version);

 private:
  std::map<int, Handle> handles(Handle parent) const;

  const Api& api_;
  std::map<std::string, Gpm> activity_by_uuid_;
};

}  // namespace gpuwhy::nvml
