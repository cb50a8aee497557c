#include "top/process_rows.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "render/device_phrases.h"

namespace gpuwhy::top {
namespace {

bool matches(const GpuProcess& process, const std::string& filter) {
  const ProcessDetails& details = process.details;
  return filter.empty() ||
         contains(lower_case(fmt::format("{} {} {} {} {} {} {}", process.pid, details.user,
                                         describe_workload(details), details.pod, details.container,
                                         details.name, details.command)),
                  filter);
}

// Amounts come with the largest first, and those that are unknown last.
std::pair<double, std::string> sort_value(const ProcessRow& row, SortKey key) {
  const GpuProcess& process = *row.process;
  const auto amount = [](std::optional<double> value) {
    return std::pair(-value.value_or(-1), "");
  };
  switch (key) {
    case SortKey::gpu:
      return {row.device->identity.index, ""};
    case SortKey::pid:
      return {process.pid, ""};
    case SortKey::user:
      return {0, process.details.user};
    case SortKey::memory:
      return amount(process.readings[TenantMetric::memory_bytes].value());
    case SortKey::busy:
      return amount(process.readings[TenantMetric::gpu_busy_percent].value());
    case SortKey::cpu:
      return amount(process.details.cpu_percent);
    case SortKey::rss:
      return amount(process.details.rss_bytes);
    case SortKey::workload:
      return {0, describe_workload(process.details)};
    default:
      return {0, command_cell(process.details).text};
  }
}

}  // namespace

std::vector<ProcessRow> process_rows(const Snapshot& snapshot, const View& view) {
  std::vector<ProcessRow> rows;
  const std::string filter = lower_case(view.filter);
  for (const DeviceSnapshot& device : snapshot.devices) {
    for (const GpuProcess& process : device.processes) {
      if (matches(process, filter)) rows.push_back({&device, &process});
    }
  }
  std::ranges::stable_sort(rows, {},
                           [&](const ProcessRow& row) { return sort_value(row, view.sort); });
  if (view.is_sort_reversed) std::ranges::reverse(rows);
  return rows;
}

}  // namespace gpuwhy::top
