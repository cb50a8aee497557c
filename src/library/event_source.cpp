#include "library/event_source.h"

#include <fmt/core.h>

#include "model/xid.h"

namespace gpuwhy {

std::vector<GpuInfo> to_public(const Snapshot& snapshot) {
  std::vector<GpuInfo> all;
  for (const DeviceSnapshot& device : snapshot.devices) {
    const DeviceIdentity& identity = device.identity;
    GpuInfo& info =
        all.emplace_back(GpuInfo{identity.vendor, identity.index, identity.uuid, identity.name,
                                 identity.pci_address, std::string(name_of(device.state))});
    device.readings.for_each([&](const MetricInfo& metric, const Reading& reading) {
      if (const auto value = reading.value()) {
        info.metrics[std::string(metric.name)] = *value;
      } else {
        info.missing[std::string(metric.name)] = name_of(reading.reason());
      }
    });
    for (const GpuProcess& process : device.processes) {
      info.processes.push_back({process.pid, process.details.name, process.details.user,
                                process.readings[TenantMetric::memory_bytes].value(),
                                process.readings[TenantMetric::gpu_busy_percent].value()});
    }
  }
  return all;
}

void EventSource::add_readings(const DeviceSnapshot& device, const GpuEvent& gpu, History& history,
                               News& news) {
  const auto value = [&](Metric metric) { return device.readings[metric].value(); };
  const auto required = [&](Metric metric) {
    if (value(metric)) return value(metric);
    ++news.failed_readings;
    if (history.warned_of.insert(metric).second) {
      news.warnings.push_back(fmt::format("GPU {} gives no {} ({})", gpu.index,
                                          catalog<Metric>[static_cast<size_t>(metric)].name,
                                          name_of(device.readings[metric].reason())));
    }
    return value(metric);
  };
  const auto free = value(Metric::memory_free_bytes);
  const auto total = value(Metric::memory_total_bytes);
  if (const auto used = required(Metric::memory_used_bytes); used && free && total) {
    news.events.emplace_back(MemoryEvent{gpu, static_cast<uint64_t>(*used),
                                         static_cast<uint64_t>(*free),
                                         static_cast<uint64_t>(*total), *used / *total});
  }
  if (const auto busy = required(Metric::gpu_busy_percent)) {
    news.events.emplace_back(UtilizationEvent{gpu, *busy, value(Metric::memory_busy_percent)});
  }
  if (const auto celsius = required(Metric::temperature_celsius))
    news.events.emplace_back(TemperatureEvent{gpu, *celsius});
  if (const auto watts = required(Metric::power_watts)) {
    news.events.emplace_back(PowerEvent{gpu, *watts, value(Metric::power_limit_watts)});
  }
}

EventSource::News EventSource::read(const Snapshot& snapshot, Time time) {
  News news;
  for (const DeviceSnapshot& device : snapshot.devices) {
    const GpuEvent gpu{time, device.identity.index, device.identity.uuid};
    History& history = histories_[{device.identity.vendor, gpu.index}];
    for (const XidCount& xid : device.xids) {
      const int64_t count = xid.count - std::exchange(history.xid_counts[xid.code], xid.count);
      if (count > 0 && xid.last_time >= started_) {
        news.events.emplace_back(
            XidEvent{gpu, xid.code, count, std::string(describe_xid(xid.code).meaning)});
      }
    }
    const bool is_faulty =
        device.state == DeviceState::lost || device.state == DeviceState::unresponsive;
    if (!std::exchange(history.was_faulty, is_faulty) && is_faulty) {
      news.events.emplace_back(
          DeviceLostEvent{gpu, std::string(name_of(device.state)), device.problem});
    }
    add_readings(device, gpu, history, news);
  }
  return news;
}

}  // namespace gpuwhy
