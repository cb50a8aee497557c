#pragma once

#include <string_view>

#include "model/snapshot.h"

namespace gpuwhy {

// Sets the container, pod and Slurm job that the content of /proc/PID/cgroup names.
void read_workload(std::string_view cgroups, ProcessDetails& details);

}  // namespace gpuwhy
