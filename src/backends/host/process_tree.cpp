#include "backends/host/process_tree.h"

#include <dirent.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/files.h"
#include "base/strings.h"

namespace gpuwhy {
namespace {

constexpr const char* procfs = "/proc";

bool is_launcher(std::string_view name) {
  constexpr std::array launchers{"docker",     "docker-compose", "podman",  "nerdctl", "ctr",
                                 "srun",       "sbatch",         "kubectl", "ssh",     "ray",
                                 "systemd-run"};
  return std::ranges::find(launchers, name) != launchers.end();
}

}  // namespace

ProcessTree::ProcessTree(int job, int supervisor, std::set<int> helpers)
    : supervisor_(supervisor), helpers_(std::move(helpers)) {
  if (const auto stat = read_proc_stat(procfs, job)) members_[job] = stat->start_ticks;
  recently_gone_.insert(job);
}

bool ProcessTree::classify(int pid, const ProcStat& stat, int depth) {
  if (const auto known = members_.find(pid); known != members_.end()) {
    if (known->second == stat.start_ticks) return true;
    members_.erase(known);
  }
  if (helpers_.contains(pid) || stat.parent <= 0 || depth > 64) return false;
  bool is_member = false;
  if (stat.parent == supervisor_) {
    is_member = !stat.name.starts_with("gpuwhy-");  // a probe whose recorder has died
  } else if (const auto parent = read_proc_stat(procfs, stat.parent);
             parent && (members_.contains(stat.parent) || !outsiders_.contains(stat.parent))) {
    is_member = classify(stat.parent, *parent, depth + 1);
  }
  if (is_member) members_[pid] = stat.start_ticks;
  return is_member;
}

// Reads only the processes that are new since the last look, so that the cost does not grow with
// the machine's population.
void ProcessTree::find_new_processes() {
  const std::string load = read_small_file("/proc/loadavg").value_or("");
  const std::string last_pid = load.substr(load.rfind(' ') + 1);
  if (!last_pid.empty() && last_pid != "0\n" && std::exchange(last_pid_, last_pid) == last_pid)
    return;

  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(procfs), closedir);
  if (!folder) return;
  std::map<int, uint64_t> present;
  while (const dirent* entry = readdir(folder.get())) {
    if (const auto pid = parse_number<int>(entry->d_name)) present[*pid] = entry->d_ino;
  }
  std::erase_if(outsiders_, [&](const auto& outsider) {
    const auto found = present.find(outsider.first);
    return found == present.end() || found->second != outsider.second;
  });
  for (const auto& [pid, inode] : present) {
    if (members_.contains(pid) || outsiders_.contains(pid)) continue;
    const auto stat = read_proc_stat(procfs, pid);
    if (stat && !classify(pid, *stat, 0)) outsiders_[pid] = inode;
  }
}

std::optional<bool> ProcessTree::contains(int pid) {
  if (const auto stat = read_proc_stat(procfs, pid)) return classify(pid, *stat, 0);
  if (members_.contains(pid) || recently_gone_.contains(pid)) return true;
  if (outsiders_.contains(pid)) return false;
  return std::nullopt;
}

Readings<JobMetric> ProcessTree::sample() {
  find_new_processes();
  if (recently_gone_.size() > 256) recently_gone_.clear();
  double cpu_seconds = 0;
  double rss_bytes = 0;
  std::optional<double> read_bytes;
  std::optional<double> write_bytes;
  for (auto member = members_.begin(); member != members_.end();) {
    const int pid = member->first;
    const auto stat = read_proc_stat(procfs, pid);
    if (!stat || stat->start_ticks != member->second) {
      recently_gone_.insert(pid);
      member = members_.erase(member);
      continue;
    }
    ++member;
    // A child's totals pass to the parent that waits for it, so short-lived ones count too.
    cpu_seconds += stat->cpu_seconds + stat->reaped_cpu_seconds;
    rss_bytes += stat->rss_bytes;
    if (launcher_.empty() && is_launcher(stat->name)) launcher_ = stat->name;
    const std::string io = read_small_file("/proc/" + std::to_string(pid) + "/io").value_or("");
    if (const auto n = number_after(io, "read_bytes:")) read_bytes = read_bytes.value_or(0) + *n;
    if (const auto n = number_after(io, "write_bytes:")) write_bytes = write_bytes.value_or(0) + *n;
  }

  Readings<JobMetric> readings;
  const Nanos time = now();
  const auto set_rate = [&](JobMetric metric, std::optional<double> total) {
    readings[metric] =
        to_four_digits(rates_[metric].update(Reading::of(total, time, Missing::denied)));
  };
  readings[JobMetric::process_count] = {static_cast<double>(members_.size()), time};
  if (members_.empty()) return readings;
  readings[JobMetric::rss_bytes] = {rss_bytes, time};
  set_rate(JobMetric::cpu_percent, 100 * cpu_seconds);
  set_rate(JobMetric::read_bytes_per_second, read_bytes);
  set_rate(JobMetric::write_bytes_per_second, write_bytes);
  return readings;
}

}  // namespace gpuwhy
