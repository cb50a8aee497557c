#pragma once

#include <string>
#include <vector>

#include "backends/backend.h"

// ROCm's work goes through /dev/kfd, and fdinfo does not show its time.
namespace gpuwhy::drm {

// A GPU as ROCm lists it: a whole card, or a partition of one.
struct KfdNode {
  std::string pci_address;
  uint64_t unique_id = 0;
  std::string gpu_id;
  int partition = 0;
  std::string render_node;
};

// In ROCm's order. Those that a cgroup denies are left out.
std::vector<KfdNode> read_kfd_nodes(const Roots& roots);

struct KfdUse {
  int pid = 0;  // the host's
  int partition = 0;
  double bytes = 0;
};

// The processes that hold memory on these nodes.
std::vector<KfdUse> read_kfd_uses(const Roots& roots, const std::vector<KfdNode>& nodes);

}  // namespace gpuwhy::drm
