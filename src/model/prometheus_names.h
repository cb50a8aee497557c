#pragma once

#include <string>

#include "model/catalog.h"

namespace gpuwhy::prometheus {

// A metric of the catalog by Prometheus's rules: in base units, and with _total if it is a counter.
struct Family {
  std::string name;
  double multiplier = 1;
  double divisor = 1;

  double to_base_unit(double value) const { return value * multiplier / divisor; }
  double from_base_unit(double value) const { return value * divisor / multiplier; }
};

Family family_of(std::string_view prefix, const MetricInfo& metric);

inline constexpr const char* device_prefix = "gpuwhy_";
inline constexpr const char* partition_prefix = "gpuwhy_partition_";
inline constexpr const char* host_prefix = "gpuwhy_host_";
inline constexpr const char* workload_prefix = "gpuwhy_workload_";

inline constexpr const char* host_info = "gpuwhy_host_info";
inline constexpr const char* driver_up = "gpuwhy_driver_up";
inline constexpr const char* driver_info = "gpuwhy_driver_info";
inline constexpr const char* device_up = "gpuwhy_device_up";
inline constexpr const char* device_info = "gpuwhy_device_info";
inline constexpr const char* device_state = "gpuwhy_device_state";
inline constexpr const char* sample_age = "gpuwhy_device_sample_age_seconds";
inline constexpr const char* xid_count = "gpuwhy_xid_errors_total";
inline constexpr const char* xid_age = "gpuwhy_xid_age_seconds";
inline constexpr const char* workload_processes = "gpuwhy_workload_processes";

}  // namespace gpuwhy::prometheus
