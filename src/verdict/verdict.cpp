#include "verdict/verdict.h"

#include <algorithm>

#include "verdict/failure/failure.h"
#include "verdict/findings/findings.h"
#include "verdict/notes.h"

namespace gpuwhy {
namespace {

// The most serious first.
constexpr std::array finders{find_hardware_faults,  find_hangs,         find_stragglers,
                             find_input_stalls,     find_memory_growth, find_thermal_throttling,
                             find_power_throttling, find_shared_gpus,   find_unused_gpus,
                             find_idle_gpus};

DeviceSummary summarise(const Run& run, const DeviceUse& use) {
  // The job came at some time between the sample that saw it and the one before, and the last
  // sample, taken after its exit, may be the only one.
  const Span generous{std::max(use.held.begin - run.start.interval, run.start.time), use.held.end};
  const Span sampled{use.held.begin, use.held.length() > 0ns ? use.held.end : run.last_time};
  TimeMean busy;
  walk(
      use.held, [&](Span span, auto percent) { busy.add(span, percent); },
      use[Metric::gpu_busy_percent]);
  const auto device_peak = peak(use[Metric::memory_used_bytes], sampled);
  const auto own_peak = peak(total_of(use.own, TenantMetric::memory_bytes), sampled);
  return {.identity = use.device->identity,
          .view = use.view,
          .inferred = use.inferred,
          .held = use.held.length(),
          .busy_percent = busy.mean(),
          .peak_memory_bytes = own_peak ? own_peak : device_peak,
          .peak_device_memory_bytes = device_peak,
          .memory_total_bytes = use[Metric::memory_total_bytes].last_known(),
          .energy = measure_energy(*use.device, generous)};
}

std::optional<double> cpu_seconds(const Run& run) {
  if (run.exit) return to_seconds(run.exit->user_time + run.exit->system_time);
  TimeMean cpu;
  walk(
      run.span(), [&](Span span, auto percent) { cpu.add(span, percent); },
      run.job[JobMetric::cpu_percent]);
  return cpu.known() > 0ns ? std::optional(cpu.integral() / 100) : std::nullopt;
}

std::optional<double> joules_per_step(const Attribution& attribution, const StepSummary& steps) {
  if (attribution.used.empty() || steps.steady_count == 0) return std::nullopt;
  double joules = 0;
  for (const DeviceUse& use : attribution.used) {
    const auto own = measure_energy(*use.device, steps.steady_span).joules();
    if (!own) return std::nullopt;
    joules += *own;
  }
  return joules / static_cast<double>(steps.steady_count);
}

void add_activity(const Run& run, const Attribution& attribution, Verdict& verdict) {
  verdict.steps = summarise_steps(find_steppers(run));
  if (verdict.steps) verdict.steps->joules_per_step = joules_per_step(attribution, *verdict.steps);
  verdict.scopes = costliest_scopes(run);
  const bool ended_badly = run.ended_badly();
  for (const ProcessActivity& process : run.processes) {
    verdict.dropped_records += process.dropped;
    for (const auto& [id, thread] : process.threads) {
      if (ended_badly && !thread.progress.open_scopes.empty())
        verdict.unfinished.push_back({process.identity, thread.progress});
    }
  }
  // The first to stop is the likeliest cause.
  std::ranges::stable_sort(verdict.unfinished, {},
                           [](const Unfinished& one) { return one.progress.last_record; });
}

}  // namespace

std::vector<Finding> find_on_devices(const Run& run) {
  const Attribution attribution = attribute(run);
  std::vector<Finding> findings;
  for (const auto find : {find_hardware_faults, find_memory_growth, find_thermal_throttling,
                          find_power_throttling, find_idle_gpus})
    std::ranges::move(find(run, attribution), std::back_inserter(findings));
  return findings;
}

Verdict judge(const Run& run) {
  const Attribution attribution = attribute(run);
  Verdict verdict{
      .start = run.start,
      .exit = run.exit,
      .complete = run.exit && !run.stopped_early,
      .still_running = !run.exit && run.still_recording,
      .duration = Span{run.start.time, run.exit ? run.exit->time : run.last_time}.length(),
      .cpu_seconds = cpu_seconds(run),
      .peak_tree_rss_bytes = peak(run.job[JobMetric::rss_bytes], run.span())};
  for (const DeviceUse& use : attribution.used) verdict.devices.push_back(summarise(run, use));
  for (const auto find : finders) {
    std::ranges::move(find(run, attribution), std::back_inserter(verdict.findings));
  }
  add_activity(run, attribution, verdict);
  verdict.failure = find_failure(run, attribution);
  verdict.end_request = find_end_request(run, verdict.failure);
  if (verdict.end_request) verdict.failure = describe_end_request(run.start, *verdict.end_request);
  verdict.notes = collect_notes(run, attribution, verdict);
  return verdict;
}

}  // namespace gpuwhy
