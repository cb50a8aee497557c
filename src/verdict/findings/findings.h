#pragma once

#include "verdict/attribution.h"
#include "verdict/verdict.h"

// One pure function for each kind of finding. docs/verdict.md gives their thresholds.
namespace gpuwhy {

std::vector<Finding> find_hardware_faults(const Run& run, const Attribution& attribution);
std::vector<Finding> find_memory_growth(const Run& run, const Attribution& attribution);
std::vector<Finding> find_thermal_throttling(const Run& run, const Attribution& attribution);
std::vector<Finding> find_power_throttling(const Run& run, const Attribution& attribution);
std::vector<Finding> find_shared_gpus(const Run& run, const Attribution& attribution);
std::vector<Finding> find_unused_gpus(const Run& run, const Attribution& attribution);
std::vector<Finding> find_idle_gpus(const Run& run, const Attribution& attribution);

std::vector<Finding> find_hangs(const Run& run, const Attribution& attribution);
std::vector<Finding> find_stragglers(const Run& run, const Attribution& attribution);
std::vector<Finding> find_input_stalls(const Run& run, const Attribution& attribution);

// Gathers find(run, use) over the devices that the job used.
template <class Find>
std::vector<Finding> on_each_device(const Run& run, const Attribution& attribution,
                                    const Find& find) {
  std::vector<Finding> findings;
  for (const DeviceUse& use : attribution.used) {
    if (std::optional<Finding> finding = find(run, use)) {
      finding->device_index = use.index();
      findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

// The time in which an event on the device can have touched the job. It is wider than `held`,
// since a fault often removes the job from the device before the next sample.
Span exposure(const Run& run, const DeviceUse& use);
std::vector<RecordedXid> xids_during(const Run& run, const DeviceUse& use);

std::string at_time(const Run& run, Nanos time);  // at 4 min 10 s
std::string between(const Run& run, Span span);   // from 4.0 s to 9.5 s

}  // namespace gpuwhy
