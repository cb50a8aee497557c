#pragma once

#include <map>
#include <set>
#include <string>

#include "backends/host/proc.h"
#include "model/reading.h"

namespace gpuwhy {

// A job's processes: its first, their descendants, and the orphans that its supervisor adopts.
class ProcessTree {
 public:
  // `helpers` are the supervisor's children that are not part of the job.
  ProcessTree(int job, int supervisor, std::set<int> helpers);

  // Rates cover the time since the last call.
  Readings<JobMetric> sample();

  // Nothing if the process has gone without having been seen.
  std::optional<bool> contains(int pid);

  // The name of a program in the tree that starts work outside it, such as docker or srun.
  const std::string& launcher() const { return launcher_; }

 private:
  void find_new_processes();
  bool classify(int pid, const ProcStat& stat, int depth);

  int supervisor_;
  std::set<int> helpers_;
  std::map<int, uint64_t> members_;  // to their start times
  std::map<int, uint64_t>
      outsiders_;  // to their inodes in /proc, which change when a PID is reused
  std::set<int> recently_gone_;
  std::string last_pid_;
  std::string launcher_;
  PerMetric<JobMetric, RateMeter> rates_;
};

}  // namespace gpuwhy
