#pragma once

#include <span>

#include "backends/backend.h"
#include "backends/nvml/api.h"

namespace gpuwhy::nvml {

// One round of questions to a device or a MIG instance. Calls that answer several metrics are
// made once, so that those metrics agree with each other.
class Round {
 public:
  struct MemoryBytes {
    Reply<double> used, free, reserved, total;
  };
  using RemappedRows = std::array<unsigned, 4>;  // corrected, uncorrected, pending, failed

  Round(const Api& library, Handle device) : api(library), handle(device) {}

  const MemoryBytes& memory();
  const Reply<Utilization>& utilization();
  const Reply<RemappedRows>& remapped_rows();

  const Api& api;
  Handle handle;

 private:
  std::optional<MemoryBytes> memory_;
  std::optional<Reply<Utilization>> utilization_;
  std::optional<Reply<RemappedRows>> remapped_rows_;
};

struct Query {
  Metric metric;
  Cost cost;
  Reply<double> (*read)(Round&);  // for Cost::rate, the counter whose rate is the metric
};

// Every metric but GPM's.
std::span<const Query> queries();

Reading to_reading(const Reply<double>& reply);

}  // namespace gpuwhy::nvml
