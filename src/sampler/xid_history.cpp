#include "sampler/xid_history.h"

#include <algorithm>

namespace gpuwhy {

void XidHistory::add(Source source, int code, Nanos time) {
  constexpr Nanos same_event_within = 5s;
  const std::lock_guard lock(mutex_);
  Entry& entry = by_code_[code];
  if (std::chrono::abs(time - entry.total.last_time) > same_event_within) entry.unmatched = 0;
  if (entry.unmatched > 0 && entry.unmatched_source != source) {
    --entry.unmatched;
    return;
  }
  entry.unmatched_source = source;
  ++entry.unmatched;
  entry.total = {code, entry.total.count + 1, std::max(time, entry.total.last_time)};
}

std::vector<XidCount> XidHistory::counts() const {
  const std::lock_guard lock(mutex_);
  std::vector<XidCount> all;
  all.reserve(by_code_.size());
  for (const auto& [code, entry] : by_code_) all.push_back(entry.total);
  std::ranges::sort(all, {}, &XidCount::last_time);
  return all;
}

}  // namespace gpuwhy
