#pragma once

#include <string>

#include "backends/backend.h"

namespace gpuwhy {

// The memory cgroup of this process, which a job shares with its supervisor.
class MemoryCgroup {
 public:
  explicit MemoryCgroup(const Roots& roots);
  void read(Readings<JobMetric>& readings) const;

 private:
  std::string kills_file_;
  Reading limit_ = Missing::unsupported;
};

}  // namespace gpuwhy
