#include "verdict/job/node.h"

#include <set>

#include "base/strings.h"

namespace gpuwhy {
namespace {

Nanos find_failure_time(const Run& run, const Verdict& verdict) {
  if (verdict.end_request) return verdict.end_request->time;
  // It died at some time before the sample that never came.
  Nanos time = run.exit ? run.exit->time : run.last_time + run.start.interval;
  if (!verdict.failure.form.empty() || verdict.failure.line)
    time = std::min(time, run.excerpt.time);
  for (const Finding& finding : verdict.findings) {
    if (verdict.failure.kind == FailureKind::hardware_fault &&
        verdict.failure.summary.starts_with(finding.summary))
      time = std::min(time, finding.span.begin);
  }
  return time;
}

// Comparing ranks needs only each window's median.
void thin_out(ProcessActivity& process) {
  process.scopes.clear();
  for (auto& [id, thread] : process.threads) {
    for (StepWindow& window : thread.windows) {
      const auto median = window.durations.quantile(0.5);
      window.durations = {};
      if (median) window.durations.add(*median);
      for (auto& [bucket, count] : window.durations.counts) count = window.count;
    }
    thread.windows.shrink_to_fit();
  }
}

}  // namespace

std::vector<int> Node::ranks() const {
  std::set<int> ranks;
  for (const ProcessActivity& process : processes) {
    if (process.identity.rank) ranks.insert(*process.identity.rank);
  }
  const Environment& environment = verdict.start.environment;
  if (const auto rank = environment.find("RANK"); ranks.empty() && rank != environment.end()) {
    if (const auto number = parse_number<int>(rank->second)) ranks.insert(*number);
  }
  return {ranks.begin(), ranks.end()};
}

Node make_node(Run run, Verdict verdict, std::string folder) {
  Node node{.folder = std::move(folder), .span = run.span()};
  if (run.ended_badly()) node.failure_time = find_failure_time(run, verdict);
  for (size_t i = 0; i < Node::charted.size(); ++i) {
    Buckets buckets(node.span, Node::chart_buckets);
    for (const RecordedDevice& device : run.devices) {
      const auto is_it = [&](const DeviceSummary& used) {
        return used.identity == device.identity;
      };
      if (std::ranges::any_of(verdict.devices, is_it)) buckets.add(device.series[Node::charted[i]]);
    }
    node.charts[i] = std::move(buckets.all);
  }
  node.processes = std::move(run.processes);
  std::ranges::for_each(node.processes, thin_out);
  node.verdict = std::move(verdict);
  return node;
}

}  // namespace gpuwhy
