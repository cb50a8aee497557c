#include "analysis/device.h"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "analysis/collectives.h"
#include "analysis/device_work.h"
#include "analysis/host.h"
#include "analysis/idle.h"
#include "base/parallel.h"
#include "base/strings.h"
#include "base/units.h"

namespace gpuwhy {
namespace {

Picos exact_begin(const Slice& slice) {
  return Picos{slice.begin.count()} * 1000 + slice.begin_picos;
}
Picos exact_end(const Slice& slice) { return Picos{slice.end.count()} * 1000 + slice.end_picos; }

Nanos whole_nanos(Picos time) {
  return Nanos(static_cast<int64_t>(std::min<Picos>((time + 500) / 1000, INT64_MAX)));
}

// The length of the union of intervals that come in order of their beginning.
struct Union {
  void add(Picos begin, Picos end) {
    length += std::max<Picos>(end - std::max(begin, reached), 0);
    reached = std::max(reached, end);
  }

  Picos length = 0;
  Picos reached = Picos{INT64_MIN} * 1000;
};

class DeviceAnalyzer {
 public:
  DeviceAnalyzer(const Trace& trace, DeviceAnalysis& device, const std::string& participant)
      : collectives(trace, participant), trace_(trace), device_(device) {}

  CollectiveList collectives;
  Span worked;  // from its first event to its last

  void add_stream(uint32_t index) {
    const TraceTrack& track = trace_.tracks[index];

    Nanos stream_end = Nanos::min();
    for (uint32_t i = 0; i < track.slices.size(); ++i) {
      const Slice& slice = track.slices[i];
      const Work work = count(slice.name, track.kind, 1, exact_end(slice) - exact_begin(slice));
      if (work.kind == WorkKind::none) continue;
      events_.push_back({{index, i}, work.kind});
      device_.overlapping += slice.begin < std::min(stream_end, slice.end) ? 1 : 0;
      stream_end = std::max(stream_end, slice.end);
      if (work.kind == WorkKind::communication) {
        collectives.add(trace_.names[slice.name].text,
                        find_link(track, i, LinkRole::process_group).value_or(0), slice);
      }
    }
    for (const Aggregate& sum : track.aggregates)
      count(sum.name, track.kind, sum.count, Picos{sum.total.count()} * 1000);
  }

  // Returns the gaps.
  std::vector<Gap> finish() {
    std::ranges::stable_sort(events_, {},
                             [&](const Event& one) { return exact_begin(slice_of(one)); });
    std::vector<Gap> gaps = measure();
    std::vector<Operation> work;
    Picos kernel_sum = 0;
    for (const auto& [name, sum] : sums_) {
      if (sum.work.kind == WorkKind::none) continue;
      const Nanos total = whole_nanos(sum.total);
      work.push_back({trace_.names[name].text, sum.count, total, total});
      device_.kernels += sum.work.is_kernel ? sum.count : 0;
      kernel_sum += sum.work.is_kernel ? sum.total : 0;
    }
    device_.kernel_sum = whole_nanos(kernel_sum);
    device_.work = rank_operations(std::move(work));
    return gaps;
  }

 private:
  struct Event {
    SliceRef at;
    WorkKind kind;
  };
  struct Sum {
    Work work;
    int64_t count = 0;
    Picos total = 0;
  };

  const Slice& slice_of(const Event& event) const {
    return trace_.tracks[event.at.track].slices[event.at.slice];
  }

  Work count(uint32_t name, TrackKind track, int64_t times, Picos total) {
    const auto [entry, is_new] = sums_.try_emplace(name);
    Sum& sum = entry->second;
    if (is_new) sum.work = classify_work(trace_.names[name], track);
    sum.count += times;
    sum.total += total;
    return sum.work;
  }

  std::vector<Gap> measure() {
    std::vector<Gap> gaps;
    if (events_.empty()) return gaps;
    Union all, compute, comm, compute_or_comm;
    Nanos busy_until = slice_of(events_.front()).end;
    for (const Event& event : events_) {
      const Slice& slice = slice_of(event);
      const Picos begin = exact_begin(slice);
      const Picos end = exact_end(slice);
      if (slice.begin > busy_until) gaps.push_back({{busy_until, slice.begin}, event.at});
      busy_until = std::max(busy_until, slice.end);
      all.add(begin, end);
      if (event.kind == WorkKind::copy) continue;
      compute_or_comm.add(begin, end);
      (event.kind == WorkKind::compute ? compute : comm).add(begin, end);
    }
    worked = {slice_of(events_.front()).begin, busy_until};
    const Picos span = all.reached - exact_begin(slice_of(events_.front()));
    device_.busy = whole_nanos(all.length);
    device_.span = whole_nanos(span);
    device_.idle = whole_nanos(span - all.length);
    device_.compute = whole_nanos(compute.length);
    device_.comm = whole_nanos(comm.length);
    device_.exposed_comm = whole_nanos(compute_or_comm.length - compute.length);
    device_.exposed_memcpy = whole_nanos(all.length - compute_or_comm.length);
    return gaps;
  }

  const Trace& trace_;
  DeviceAnalysis& device_;
  std::vector<Event> events_;

  boost::unordered_flat_map<uint32_t, Sum> sums_;
};

struct DeviceTracks {
  DeviceAnalysis device;
  std::vector<uint32_t> tracks;
  std::vector<CollectiveCalls> collectives;
};

std::vector<Bucket> chart_busy_time(Span worked, const std::vector<Gap>& gaps, Span whole) {
  Buckets buckets(whole, 300);
  const auto add = [&](Span span, double percent) {
    if (span.length() > 0ns) buckets.add(span, percent);
  };
  add({whole.begin, worked.begin}, 0);
  for (const Gap& gap : gaps) {
    add({std::exchange(worked.begin, gap.span.end), gap.span.begin}, 100);
    add(gap.span, 0);
  }
  add(worked, 100);
  add({worked.end, whole.end}, 0);
  // At any moment it is 0 or 100, so only the mean says anything.
  for (Bucket& bucket : buckets.all) {
    if (!bucket.empty()) bucket.lowest = bucket.highest = std::round(bucket.mean());
  }
  return buckets.all;
}

// "0" is GPU 0, and so is "/device:GPU:0".
std::string label_device(std::string device) {
  constexpr std::string_view prefix = "/device:";
  const size_t at = device.find(prefix);
  if (at == std::string::npos) return parse_number<int>(device) ? "GPU " + device : device;
  device.erase(at, prefix.size());
  if (const size_t colon = device.find(':', at); colon != std::string::npos) device[colon] = ' ';
  return device;
}

// In a file merged from several ranks, each has its own device 0.
std::vector<DeviceTracks> group_tracks(const Trace& trace) {
  std::map<std::string, std::map<uint32_t, std::vector<uint32_t>>> tracks;
  for (uint32_t i = 0; i < trace.tracks.size(); ++i) {
    const TraceTrack& track = trace.tracks[i];
    if (!track.is_device()) continue;
    tracks[track.device][track.kind == TrackKind::kineto_stream ? track.process : 0].push_back(i);
  }
  std::vector<DeviceTracks> groups;
  for (auto& [name, by_process] : tracks) {
    const auto model = trace.device_models.find(name);
    for (auto& [process, indices] : by_process) {
      const std::string device = by_process.size() == 1 ? name : trace.processes[process].name;
      groups.push_back({{.device = device,
                         .label = label_device(device),
                         .model = model == trace.device_models.end() ? "" : model->second},
                        std::move(indices)});
    }
  }
  std::ranges::stable_sort(groups, [](const DeviceTracks& a, const DeviceTracks& b) {
    return strverscmp(a.device.device.c_str(), b.device.device.c_str()) < 0;
  });
  return groups;
}

}  // namespace

void analyze_devices(const Trace& trace, TraceAnalysis& analysis) {
  std::vector<DeviceTracks> groups = group_tracks(trace);
  if (groups.empty()) return;
  const IdleExplainer explainer(trace);
  const Span whole{origin_of(trace), origin_of(trace) + analysis.end};
  for_each_in_parallel(groups.size(), [&](size_t index, size_t) {
    auto& [device, tracks, collectives] = groups[index];
    DeviceAnalyzer analyzer(
        trace, device, groups.size() == 1 ? analysis.label : analysis.label + " " + device.label);
    for (const uint32_t track : tracks) analyzer.add_stream(track);
    const std::vector<Gap> gaps = analyzer.finish();
    device.idleness = explainer.explain(gaps);
    device.busy_percent = chart_busy_time(analyzer.worked, gaps, whole);
    analyzer.collectives.move_to(collectives);
  });
  for (auto& [device, tracks, collectives] : groups) {
    if (device.work.empty()) continue;
    if (device.overlapping > 0) {
      analysis.warnings.push_back(fmt::format(
          "On {}, {} began before the one before it on its stream had ended. Summed durations "
          "count that time twice; busy time does not.",
          device.label, count_of(device.overlapping, "event")));
    }
    analysis.devices.push_back(std::move(device));
    std::ranges::move(collectives, std::back_inserter(analysis.collectives));
  }
}

}  // namespace gpuwhy
