#include "model/prometheus_names.h"

namespace gpuwhy::prometheus {

Family family_of(std::string_view prefix, const MetricInfo& metric) {
  struct Renaming {
    std::string_view ours, theirs;
    double multiplier, divisor;
  };
  Family family{std::string(prefix).append(metric.name)};
  for (const auto& [ours, theirs, multiplier, divisor] :
       {Renaming{"_percent", "_ratio", 1, 100},
        {"_mhz", "_hertz", 1e6, 1},
        {"_mbps", "_bytes_per_second", 1e6, 8},
        {"_bits", "_bytes", 1, 8},
        {"_count", "s", 1, 1}}) {  // _count belongs to histograms
    if (family.name.ends_with(ours))
      family = {family.name.substr(0, family.name.size() - ours.size()).append(theirs), multiplier,
                divisor};
  }
  if (metric.kind == MetricKind::counter) family.name += "_total";
  return family;
}

}  // namespace gpuwhy::prometheus
