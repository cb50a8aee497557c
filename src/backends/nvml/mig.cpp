#include "backends/nvml/mig.h"

#include <algorithm>

#include "backends/nvml/processes.h"
#include "backends/nvml/queries.h"

namespace gpuwhy::nvml {
namespace {

std::optional<int> instance_id(const Reply<unsigned>& reply) {
  if (!reply || *reply == no_instance) return std::nullopt;
  return *reply;
}

}  // namespace

std::map<int, Handle> Mig::handles(Handle parent) const {
  std::map<int, Handle> by_index;
  const unsigned slots = ask<unsigned>(api_.nvmlDeviceGetMaxMigDeviceCount, parent).value_or(0);
  for (unsigned index = 0; index < std::min(slots, 64U); ++index) {
    if (const auto handle = ask<Handle>(api_.nvmlDeviceGetMigDeviceHandleByIndex, parent, index)) {
      by_index[static_cast<int>(index)] = *handle;
    }
  }
  return by_index;
}

std::vector<MigInstance> Mig::read_instances(Handle parent) {
  std::vector<MigInstance> instances;
  for (const auto& [index, handle] : handles(parent)) {
    MigInstance instance{
        .index = index,
        .uuid = ask_text(api_.nvmlDeviceGetUUID, handle).value_or(""),
        .name = ask_text(api_.nvmlDeviceGetName, handle).value_or(""),
        .gpu_instance = instance_id(ask<unsigned>(api_.nvmlDeviceGetGpuInstanceId, handle)),
        .compute_instance =
            instance_id(ask<unsigned>(api_.nvmlDeviceGetComputeInstanceId, handle))};
    instance.readings.all.fill(Missing::unsupported);
    Round round(api_, handle);
    instance.readings[Metric::memory_used_bytes] = to_reading(round.memory().used);
    instance.readings[Metric::memory_free_bytes] = to_reading(round.memory().free);
    instance.readings[Metric::memory_total_bytes] = to_reading(round.memory().total);
    if (instance.gpu_instance && !instance.uuid.empty()) {
      activity_by_uuid_.try_emplace(instance.uuid, api_)
          .first->second.read(parent, instance.gpu_instance, instance.readings);
    }
    instances.push_back(std::move(instance));
  }
  std::erase_if(activity_by_uuid_, [&](const auto& entry) {
    return std::ranges::find(instances, entry.first, &MigInstance::uuid) == instances.end();
  });
  return instances;
}

Reply<std::vector<GpuProcess>> Mig::list_processes(Handle parent, std::string_view driver_version) {
  std::vector<GpuProcess> all;
  for (const auto& [index, handle] : handles(parent)) {
    auto processes = nvml::list_processes(api_, handle, driver_version);
    if (!processes) return processes;
    std::ranges::move(*processes, std::back_inserter(all));
  }
  return all;
}

}  // namespace gpuwhy::nvml
