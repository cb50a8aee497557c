#include "serve/workloads.h"

#include <algorithm>

#include "base/files.h"
#include "base/strings.h"

namespace gpuwhy::serve {
namespace {

void add(Workload& sum, const Workload& more) {
  sum.processes += more.processes;
  for (size_t i = 0; i < sum.sums.all.size(); ++i) {
    auto& total = sum.sums.all[i];
    total = total && more.sums.all[i] ? std::optional(*total + *more.sums.all[i]) : std::nullopt;
  }
}

}  // namespace

// POD_NAMESPACE_CONTAINER-ID.log
PodName PodNames::find(const std::string& short_container_id) {
  if (short_container_id.empty()) return {};
  if (!names_.contains(short_container_id) && (!read_at_ || now() - *read_at_ > 5s)) {
    read_at_ = now();
    names_.clear();
    for (const std::string& file : list_folder(folder_)) {
      const size_t dash = file.rfind('-');
      const auto parts = split(std::string_view(file).substr(0, dash), "_");
      if (dash == std::string::npos || parts.size() != 3) continue;
      names_[file.substr(dash + 1, short_container_id.size())] = {
          std::string(parts[0]), std::string(parts[1]), std::string(parts[2])};
    }
  }
  const auto found = names_.find(short_container_id);
  return found == names_.end() ? PodName{} : found->second;
}

std::vector<Workload> find_workloads(const DeviceSnapshot& device, PodNames& pods) {
  std::map<std::array<std::string, 4>, Workload> by_owner;
  for (const GpuProcess& process : device.processes) {
    const ProcessDetails& who = process.details;
    Workload own{.processes = 1};
    for (size_t i = 0; i < own.sums.all.size(); ++i)
      own.sums.all[i] = process.readings.all[i].value();
    const Workload empty{who.user, who.slurm_job, who.pod, who.container, pods.find(who.container)};
    add(by_owner.try_emplace({who.user, who.slurm_job, who.pod, who.container}, empty)
            .first->second,
        own);
  }
  std::vector<Workload> workloads;
  workloads.reserve(by_owner.size());
  for (auto& [owner, workload] : by_owner) workloads.push_back(std::move(workload));
  std::ranges::stable_sort(workloads, std::greater(), [](const Workload& one) {
    return one.sums[TenantMetric::memory_bytes];
  });
  if (workloads.size() <= most_workloads) return workloads;
  Workload others{.user = "(others)"};
  for (; workloads.size() >= most_workloads; workloads.pop_back()) add(others, workloads.back());
  workloads.push_back(others);
  return workloads;
}

}  // namespace gpuwhy::serve
