#include "analysis/analysis.h"

#include <fmt/core.h>

#include "analysis/collectives.h"
#include "analysis/device.h"
#include "analysis/host.h"
#include "analysis/remarks.h"
#include "base/units.h"

namespace gpuwhy {
namespace {

// Every thread that takes part in a step may mark it, so only the one with the most is read.
std::optional<StepAnalysis> find_steps(const Trace& trace) {
  StepAnalysis steps;
  for (const TraceTrack& track : trace.tracks) {
    std::vector<TracedStep> own;
    int64_t outer_number = 0;
    int marks_within = 0;
    for (const Link& link : track.links) {
      if (link.role != LinkRole::step) continue;
      const Slice& slice = track.slices[link.slice];
      const auto number = static_cast<int64_t>(link.key);
      if (own.empty() || slice.begin >= own.back().span.end || slice.end > own.back().span.end) {
        own.push_back({number, slice.span()});
        outer_number = number;
        marks_within = 0;
      } else {
        // gpuwhy.profile() counts from 0, around the marks with which a job numbers its own steps.
        own.back().number = ++marks_within == 1 ? number : outer_number;
      }
    }
    if (own.size() > steps.all.size()) steps.all = std::move(own);
  }
  if (steps.all.empty()) return std::nullopt;
  std::vector<TracedStep> by_length = steps.all;
  std::ranges::stable_sort(by_length, {},
                           [](const TracedStep& step) { return step.span.length(); });
  steps.quickest = by_length.front();
  steps.median = by_length[(by_length.size() - 1) / 2];
  steps.slowest = by_length.back();
  return steps;
}

std::vector<Flame> draw_flames(const Trace& trace, const std::optional<StepAnalysis>& steps) {
  std::vector<Flame> flames;
  const auto draw = [&](Span span, std::string title) {
    flames.push_back(flame_of(trace, span));
    flames.back().title = std::move(title);
  };
  if (!steps) {
    if (const auto extent = extent_of(trace))
      draw(*extent, "The whole trace, which marks no steps");
    return flames;
  }
  draw(steps->median.span, fmt::format("A typical step ({})", steps->median.number));
  if (steps->slowest.number != steps->median.number)
    draw(steps->slowest.span, fmt::format("The slowest step ({})", steps->slowest.number));
  return flames;
}

void count_from(Nanos origin, TraceAnalysis& analysis) {
  const auto shift = [&](Span& span) { span = {span.begin - origin, span.end - origin}; };
  for (DeviceAnalysis& device : analysis.devices) {
    for (IdleGap& gap : device.idleness.longest) shift(gap.span);
  }
  if (!analysis.steps) return;
  StepAnalysis& steps = *analysis.steps;
  for (TracedStep& step : steps.all) shift(step.span);
  for (TracedStep* step : {&steps.median, &steps.slowest, &steps.quickest}) shift(step->span);
}

}  // namespace

TraceAnalysis analyze_trace(const Trace& trace, bool with_flames) {
  const Span extent = extent_of(trace).value_or(Span{});
  TraceAnalysis analysis{.file = trace.path,
                         .label = label_of(trace),
                         .format = trace.format,
                         .rank = trace.rank,
                         .counts = count_events(trace),
                         .skipped_events = trace.skipped_events,
                         .duration = extent.length(),
                         .end = extent.end - origin_of(trace),
                         .steps = find_steps(trace),
                         .memory_peaks = trace.memory_peaks,
                         .warnings = trace.warnings};
  analyze_devices(trace, analysis);
  analyze_host(trace, analysis);
  if (with_flames) analysis.flames = draw_flames(trace, analysis.steps);
  count_from(origin_of(trace), analysis);
  return analysis;
}

Analysis conclude_analysis(std::vector<TraceAnalysis> traces) {
  Analysis analysis{.traces = std::move(traces)};
  analysis.collectives = match_collectives(analysis.traces);
  analysis.verdict = make_remarks(analysis);
  return analysis;
}

}  // namespace gpuwhy
