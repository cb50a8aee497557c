#include "record/job_sampler.h"

#include "record/format.h"

namespace gpuwhy {

JobSampler::JobSampler(ProcessTree tree, MemoryCgroup cgroup, const Roots& roots)
    : tree_(std::move(tree)),
      cgroup_(std::move(cgroup)),
      driver_pids_are_ours_(roots.procfs == "/proc" && shows_host_pids(roots.procfs)) {}

// A job of many processes is looked at less often, so that over time this takes at most 0.2% of a
// core.
void JobSampler::record(Nanos time, RecordingWriter& writer) {
  if (time >= next_tree_sample_) {
    const Nanos cpu_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const bool knew_launcher = !tree_.launcher().empty();
    readings_ = tree_.sample();
    if (!knew_launcher && !tree_.launcher().empty()) {
      writer.write_job_event(time, format::text_event(format::name::launcher, tree_.launcher()));
    }
    const Nanos cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    next_tree_sample_ = std::max<Nanos>(next_tree_sample_, time - 1min) + 500 * cost;
  }
  record_cgroup(time, writer);
}

void JobSampler::record_cgroup(Nanos time, RecordingWriter& writer) {
  cgroup_.read(readings_);
  writer.write_job(time, readings_);
}

Owner JobSampler::owner_of(const GpuProcess& process) {
  const ProcessDetails& details = process.details;
  if (details.visibility == Visibility::hidden) return Owner::other;
  if (details.visibility != Visibility::visible) {
    // It may be one of the job's that ended before it could be looked up.
    return driver_pids_are_ours_ && tree_.contains(process.pid) == true ? Owner::job
                                                                        : Owner::unknown;
  }
  if (!details.local_pid) return Owner::other;
  const auto is_member = tree_.contains(*details.local_pid);
  if (!is_member) return Owner::unknown;
  return *is_member ? Owner::job : Owner::other;
}

}  // namespace gpuwhy
