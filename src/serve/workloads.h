#pragma once

#include <map>

#include "model/snapshot.h"

namespace gpuwhy::serve {

struct PodName {
  std::string pod, name_space, container;
};

// Names containers from the kubelet's links to their logs, which needs no access to its API.
class PodNames {
 public:
  explicit PodNames(std::string folder) : folder_(std::move(folder)) {}
  PodName find(const std::string& short_container_id);

 private:
  std::string folder_;
  std::map<std::string, PodName> names_;
  std::optional<Nanos> read_at_;
};

// The processes of one owner on one device.
struct Workload {
  std::string user, slurm_job, pod_uid, container_id;
  PodName names;
  int processes = 0;
  // A sum is known only if every part of it is.
  PerMetric<TenantMetric, std::optional<double>> sums{{0.0, 0.0}};
};

inline constexpr size_t most_workloads = 32;

// The largest first. Past `most_workloads`, the rest are summed as the user "(others)".
std::vector<Workload> find_workloads(const DeviceSnapshot& device, PodNames& pods);

}  // namespace gpuwhy::serve
