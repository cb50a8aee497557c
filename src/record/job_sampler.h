#pragma once

#include <set>

#include "backends/host/memory_cgroup.h"
#include "backends/host/process_tree.h"
#include "record/recording_writer.h"

namespace gpuwhy {

// Records the job's own use of the host, and says which of the driver's processes are the job's.
class JobSampler {
 public:
  JobSampler(ProcessTree tree, MemoryCgroup cgroup, const Roots& roots);

  void record(Nanos time, RecordingWriter& writer);

  // After the job's end there is no tree to measure.
  void record_cgroup(Nanos time, RecordingWriter& writer);

  Owner owner_of(const GpuProcess& process);

 private:
  ProcessTree tree_;
  MemoryCgroup cgroup_;
  bool driver_pids_are_ours_;
  Readings<JobMetric> readings_;
  Nanos next_tree_sample_ = now() - 1min;
};

}  // namespace gpuwhy
