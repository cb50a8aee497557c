#include "analysis/idle.h"

#include <map>
#include <numeric>

#include "analysis/innermost.h"

namespace gpuwhy {
namespace {

constexpr size_t gaps_listed = 10;

// The thread that marks the steps, or else the busiest.
std::optional<uint32_t> find_main_thread(const Trace& trace) {
  std::optional<uint32_t> best;
  std::pair<int64_t, size_t> best_score;
  for (uint32_t i = 0; i < trace.tracks.size(); ++i) {
    const TraceTrack& track = trace.tracks[i];
    const auto is_step = [](const Link& link) { return link.role == LinkRole::step; };
    const std::pair score(std::ranges::count_if(track.links, is_step), track.slices.size());
    if (track.kind != TrackKind::host || score <= best_score) continue;
    best = i;
    best_score = score;
  }
  return best;
}

class Tally {
 public:
  void add(std::optional<uint32_t> name, Nanos time) { times_[name.value_or(UINT32_MAX)] += time; }

  std::vector<HostActivity> ranked(const Trace& trace) const {
    std::vector<Operation> all;
    for (const auto& [name, time] : times_) {
      all.push_back(
          {name == UINT32_MAX ? std::string(untraced_activity) : operation_name(trace.names[name]),
           0, time, time});
    }
    std::vector<HostActivity> activities;
    for (Operation& one : rank_operations(std::move(all)))
      activities.push_back({std::move(one.name), one.self});
    return activities;
  }

 private:
  boost::unordered_flat_map<uint32_t, Nanos> times_;
};

}  // namespace

IdleExplainer::IdleExplainer(const Trace& trace)
    : trace_(trace),
      launches_(trace),
      roles_(trace.names.size()),
      main_thread_(find_main_thread(trace)) {
  std::ranges::transform(trace.names, roles_.begin(), host_role);
}

// A moment goes by the name that the program's author would know: the innermost annotation, or
// else the outermost operation, or else whatever is innermost.
std::vector<IdleExplainer::Wait> IdleExplainer::attribute(const std::vector<Wait>& waits,
                                                          uint32_t thread,
                                                          const Credit& credit) const {
  const auto tag = [&](const Slice& slice, const uint32_t* outer) -> std::optional<uint32_t> {
    const HostRole role = roles_[slice.name];
    if (role == HostRole::none || role == HostRole::step) return std::nullopt;
    if (outer == nullptr || role == HostRole::annotation) return slice.name;
    const bool outer_tells_more =
        roles_[*outer] == HostRole::annotation || roles_[*outer] == HostRole::framework_operation;
    return outer_tells_more ? *outer : slice.name;
  };
  std::vector<Wait> left;
  auto next = waits.begin();
  Nanos reached = Nanos::min();
  // Takes the waits up to the stretch's end. What lies within it goes to `name`.
  const auto take = [&](Span stretch, uint32_t name) {
    for (; next != waits.end() && next->span.begin < stretch.end; ++next) {
      const Span before = overlap(next->span, {reached, stretch.begin});
      const Span during = overlap(next->span, stretch);
      if (before.length() > 0ns) left.push_back({before, next->gap});
      if (during.length() > 0ns) credit({during, next->gap}, name);
      if (next->span.end > stretch.end) break;
    }
    reached = stretch.end;
  };
  walk_innermost<uint32_t>(trace_.tracks[thread].slices, tag,
                           [&](uint32_t name, Span stretch) { take(stretch, name); });
  take({Nanos::max(), Nanos::max()}, 0);
  return left;
}

IdleAnalysis IdleExplainer::explain(const std::vector<Gap>& gaps) const {
  IdleAnalysis idle{.gaps = std::ssize(gaps)};
  if (gaps.empty()) return idle;
  std::vector<size_t> by_length(gaps.size());
  std::iota(by_length.begin(), by_length.end(), 0);
  std::ranges::stable_sort(by_length, std::greater(),
                           [&](size_t i) { return gaps[i].span.length(); });
  idle.median_gap = gaps[by_length[gaps.size() / 2]].span.length();
  by_length.resize(std::min(gaps.size(), gaps_listed));

  std::vector<IdleReason> reasons;
  std::map<uint32_t, std::vector<Wait>> by_launcher;
  std::vector<Wait> unexplained;
  for (size_t i = 0; i < gaps.size(); ++i) {
    const auto& [span, work] = gaps[i];
    const auto id = find_link(trace_.tracks[work.track], work.slice, LinkRole::correlation);
    const auto launch = id ? launches_.find(*id) : std::nullopt;
    IdleReason reason = IdleReason::unknown;
    if (!launch) {
      unexplained.push_back({span, i});
    } else if (trace_.tracks[launch->track].slices[launch->slice].end > span.begin) {
      reason = IdleReason::late_launch;
      by_launcher[launch->track].push_back({span, i});
    } else {
      reason = IdleReason::already_launched;
    }
    reasons.push_back(reason);
    idle.by_reason[static_cast<size_t>(reason)] += span.length();
  }

  Tally overall;
  boost::unordered_flat_map<size_t, Tally> listed;
  for (const size_t gap : by_length) listed[gap];
  const Credit credit = [&](const Wait& wait, std::optional<uint32_t> name) {
    overall.add(name, wait.span.length());
    if (const auto own = listed.find(wait.gap); own != listed.end())
      own->second.add(name, wait.span.length());
  };
  // A launching thread that does nothing, such as autograd's, is waiting for the main one.
  for (const auto& [thread, waits] : by_launcher)
    std::ranges::copy(attribute(waits, thread, credit), std::back_inserter(unexplained));
  std::ranges::sort(unexplained, {}, [](const Wait& wait) { return wait.span.begin; });
  if (main_thread_) unexplained = attribute(unexplained, *main_thread_, credit);
  for (const Wait& wait : unexplained) credit(wait, std::nullopt);

  idle.host = overall.ranked(trace_);
  for (const size_t i : by_length) {
    const SliceRef work = gaps[i].next_work;
    idle.longest.push_back({gaps[i].span, reasons[i],
                            trace_.names[trace_.tracks[work.track].slices[work.slice].name].text,
                            listed[i].ranked(trace_)});
  }
  return idle;
}

}  // namespace gpuwhy
