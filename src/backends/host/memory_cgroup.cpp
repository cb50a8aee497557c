#include "backends/host/memory_cgroup.h"

#include "base/files.h"
#include "base/strings.h"

namespace gpuwhy {

MemoryCgroup::MemoryCgroup(const Roots& roots) {
  const std::string lines = read_small_file(roots.procfs + "/self/cgroup").value_or("");
  constexpr std::string_view v1_mark = ":memory:";
  const size_t v1 = lines.find(v1_mark);
  const bool is_v1 = v1 != std::string::npos;
  std::string path(
      is_v1 ? lines.substr(v1 + v1_mark.size(), lines.find('\n', v1) - v1 - v1_mark.size())
            : value_after(lines, "0::").value_or(""));
  const std::string mount = roots.sysfs + (is_v1 ? "/fs/cgroup/memory" : "/fs/cgroup");

  // The nearest group that counts kills, and the tightest limit. A container sees only the top.
  while (true) {
    const std::string events = mount + path + (is_v1 ? "/memory.oom_control" : "/memory.events");
    if (kills_file_.empty() && number_after(read_small_file(events).value_or(""), "oom_kill "))
      kills_file_ = events;
    const auto text =
        read_small_file(mount + path + (is_v1 ? "/memory.limit_in_bytes" : "/memory.max"));
    const auto limit = parse_number<double>(trim(text.value_or("")));
    if (limit && *limit < limit_.value().value_or(0x1p50)) limit_ = {*limit, now()};
    const size_t slash = path.rfind('/');
    if (slash == std::string::npos) break;
    path.resize(slash);
  }
  if (kills_file_.empty()) kills_file_ = roots.procfs + "/vmstat";  // the root group is the machine
  read(when_found_);
}

void MemoryCgroup::read(Readings<JobMetric>& readings) const {
  const auto kills = number_after(read_small_file(kills_file_).value_or(""), "oom_kill ");
  readings[JobMetric::oom_kills] = Reading::of(kills, now(), Missing::unsupported);
  readings[JobMetric::memory_limit_bytes] = limit_;
}

}  // namespace gpuwhy
