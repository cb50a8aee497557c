#include <fmt/core.h>

#include "render/status.h"

namespace gpuwhy {
namespace {

std::string section(std::string_view title, std::span<const MetricInfo> metrics) {
  std::string text = fmt::format("\n## {}\n\n| name | unit | meaning |\n|---|---|---|\n", title);
  for (const MetricInfo& metric : metrics) {
    text += fmt::format("| `{}` | {} | {} |\n", metric.name, metric.unit, metric.help);
  }
  return text;
}

}  // namespace

std::string catalog_markdown() {
  return "# Metrics\n\nThis page is the output of `gpuwhy status --list-metrics`.\n" +
         section("A device", catalog<Metric>) +
         section("A process on a device", catalog<TenantMetric>) +
         section("The host", catalog<HostMetric>) + section("A recorded job", catalog<JobMetric>);
}

}  // namespace gpuwhy
