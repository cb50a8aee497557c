#include <ranges>

#include "render/analysis.h"

namespace gpuwhy {
namespace {

json::array operations_json(const std::vector<Operation>& operations, size_t top) {
  const Nanos whole = sum_of_self(operations);
  return json_array(operations | std::views::take(top), [&](const Operation& one) {
    return json::object{{"name", one.name},
                        {"count", one.count},
                        {"total_ns", one.total.count()},
                        {"self_ns", one.self.count()},
                        {"share", json_number(share_of(one.self, whole))}};
  });
}

json::array activities_json(const std::vector<HostActivity>& activities, size_t top) {
  return json_array(activities | std::views::take(top), [](const HostActivity& one) {
    return json::object{{"name", one.name}, {"time_ns", one.time.count()}};
  });
}

json::object idle_json(const IdleAnalysis& idle, size_t top) {
  const auto gap_json = [&](const IdleGap& gap) {
    return json::object{{"start_ns", gap.span.begin.count()},
                        {"duration_ns", gap.span.length().count()},
                        {"reason", name_of(gap.reason)},
                        {"next_work", gap.next_work},
                        {"host", activities_json(gap.host, 3)}};
  };
  return {{"count", idle.gaps},
          {"median_ns", idle.gaps > 0 ? json::value(idle.median_gap.count()) : nullptr},
          {"late_launch_ns", idle.time(IdleReason::late_launch).count()},
          {"already_launched_ns", idle.time(IdleReason::already_launched).count()},
          {"unknown_ns", idle.time(IdleReason::unknown).count()},
          {"host", activities_json(idle.host, top)},
          {"longest", json_array(idle.longest | std::views::take(top), gap_json)}};
}

json::object device_json(const DeviceAnalysis& device, size_t top) {
  return {{"device", device.device},
          {"model", json_text(device.model)},
          {"kernels", device.kernels},
          {"kernel_sum_ns", device.kernel_sum.count()},
          {"busy_ns", device.busy.count()},
          {"span_ns", device.span.count()},
          {"idle_ns", device.idle.count()},
          {"compute_ns", device.compute.count()},
          {"comm_ns", device.comm.count()},
          {"exposed_comm_ns", device.exposed_comm.count()},
          {"exposed_memcpy_ns", device.exposed_memcpy.count()},
          {"same_stream_overlaps", device.overlapping},
          {"top_kernels", operations_json(device.work, top)},
          {"idle_gaps", idle_json(device.idleness, top)}};
}

json::value steps_json(const std::optional<StepAnalysis>& steps) {
  if (!steps) return nullptr;
  return json::object{{"count", steps->all.size()},
                      {"median_ns", steps->median.span.length().count()},
                      {"min_ns", steps->quickest.span.length().count()},
                      {"max_ns", steps->slowest.span.length().count()},
                      {"slowest_step", steps->slowest.number},
                      {"slowest_start_ns", steps->slowest.span.begin.count()}};
}

json::object trace_json(const TraceAnalysis& trace, size_t top) {
  const auto peak_json = [](const MemoryPeak& peak) {
    return json::object{{"pool", peak.pool},
                        {"allocated_bytes", json_number(peak.allocated_bytes)},
                        {"reserved_bytes", json_number(peak.reserved_bytes)}};
  };
  return {{"file", json_text(trace.file)},
          {"format", name_of(trace.format)},
          {"rank", json_number(trace.rank)},
          {"slices", trace.counts.slices + trace.counts.aggregates},
          {"instants", trace.counts.instants},
          {"skipped_events", trace.skipped_events},
          {"duration_ns", trace.duration.count()},
          {"devices",
           json_array(trace.devices, [&](const auto& one) { return device_json(one, top); })},
          {"top_host_operations", operations_json(trace.host_operations, top)},
          {"top_python_functions", operations_json(trace.python_functions, top)},
          {"steps", steps_json(trace.steps)},
          {"peak_memory", json_array(trace.memory_peaks, peak_json)},
          {"warnings", json_texts(trace.warnings)}};
}

json::value collectives_json(const std::optional<CollectiveAnalysis>& collectives) {
  if (!collectives) return nullptr;
  const auto arrivals_json = [](const Arrivals& one) {
    return json::object{{"participant", one.participant},
                        {"times_last", one.times_last},
                        {"others_waited_ns", one.kept_waiting.count()}};
  };
  return json::object{{"matched", collectives->matched},
                      {"unmatched", collectives->unmatched},
                      {"arrivals", json_array(collectives->arrivals, arrivals_json)}};
}

json::object change_json(const Change& change) {
  return {{"name", change.name},
          {"on", change.is_on_device ? "device" : "host"},
          {"before_ns", change.before.count()},
          {"after_ns", change.after.count()},
          {"change_ns", change.growth().count()}};
}

json::object counted_change_json(const Change& change) {
  json::object object = change_json(change);
  object["count_before"] = json_number(change.count_before);
  object["count_after"] = json_number(change.count_after);
  return object;
}

}  // namespace

json::object analysis_json(const Analysis& analysis, size_t top) {
  const auto remark_json = [](const Remark& remark) {
    return json::object{{"summary", remark.text}, {"suggestion", json_text(remark.suggestion)}};
  };
  return {{"schema", json_schema},
          {"traces",
           json_array(analysis.traces, [&](const auto& one) { return trace_json(one, top); })},
          {"collectives", collectives_json(analysis.collectives)},
          {"verdict", json_array(analysis.verdict, remark_json)}};
}

json::object comparison_json(const Comparison& comparison, size_t top) {
  return {{"schema", json_schema},
          {"per_step", comparison.is_per_step},
          {"totals", json_array(comparison.totals, change_json)},
          {"slower", json_array(comparison.slower | std::views::take(top), counted_change_json)},
          {"faster", json_array(comparison.faster | std::views::take(top), counted_change_json)},
          {"verdict", comparison.verdict}};
}

}  // namespace gpuwhy
