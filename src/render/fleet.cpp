#include "render/fleet.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "base/units.h"
#include "model/pick.h"
#include "model/series.h"
#include "render/device_phrases.h"
#include "render/status.h"

namespace gpuwhy {
namespace {

// Over the devices that have the reading.
Bucket gather(const Snapshot& snapshot, Metric metric) {
  Bucket values;
  for (const DeviceSnapshot& device : snapshot.devices) {
    if (const auto value = device.readings[metric].value()) values.add(*value);
  }
  return values;
}

Cell describe_trouble(const Snapshot& snapshot) {
  std::vector<Cell> alerts;
  for (const DriverInfo& driver : snapshot.drivers) {
    if (!driver.problem.empty())
      alerts.push_back({"driver " + std::string(name_of(driver.state)), Ink::red});
  }
  for (const DeviceSnapshot& device : snapshot.devices) {
    const Cell alert = device_alert(device, snapshot.time);
    if (alert.ink == Ink::red)
      alerts.push_back({fmt::format("GPU {} {}", device.identity.index, alert.text), Ink::red});
  }
  if (alerts.size() > 1) alerts[0].text += fmt::format(" (+{})", alerts.size() - 1);
  return alerts.empty() ? Cell{} : alerts[0];
}

int count_free(const Snapshot& snapshot) {
  int count = 0;
  for (const Vendor& vendor : vendors) {
    for (const Offer& offer : rank_offers(vendor, snapshot, {}).value_or(std::vector<Offer>()))
      count += objection_to(offer, {}).empty() ? 1 : 0;
  }
  return count;
}

}  // namespace

std::vector<Column> fleet_columns() {
  return {{"Host", false, 12},  {"GPUs", true},    {"Free", true}, {"Busy", true},
          {"Memory GiB", true}, {"Power W", true}, {"Temp", true}, {"Trouble", false, 12}};
}

std::vector<Cell> fleet_row(const HostView& host) {
  if (!host.snapshot) return {{host.address}, {"dead: " + host.problem, Ink::red}};
  const Snapshot& snapshot = *host.snapshot;
  const Bucket busy = gather(snapshot, Metric::gpu_busy_percent);
  const Bucket used = gather(snapshot, Metric::memory_used_bytes);
  const Bucket total = gather(snapshot, Metric::memory_total_bytes);
  const Bucket power = gather(snapshot, Metric::power_watts);
  const Bucket heat = gather(snapshot, Metric::temperature_celsius);
  const int free = count_free(snapshot);
  return {{host.name()},
          {std::to_string(snapshot.devices.size())},
          {std::to_string(free), free > 0 ? Ink::green : Ink::plain},
          percent_cell(busy.empty() ? std::nullopt : std::optional(busy.mean())),
          used.empty() || total.empty()
              ? unknown_cell()
              : Cell{fmt::format("{:.0f}/{:.0f}", used.sum / gib, total.sum / gib)},
          power.empty() ? unknown_cell() : Cell{fmt::format("{:.0f}", power.sum)},
          heat.empty()
              ? unknown_cell()
              : Cell{fmt::format("{:.0f}C", heat.highest), ink_for_level(heat.highest, 80, 87)},
          describe_trouble(snapshot)};
}

std::string fleet_text(const std::vector<HostView>& hosts, bool with_devices, const Style& style) {
  std::vector<std::vector<Cell>> rows;
  std::string devices;
  for (const HostView& host : hosts) {
    rows.push_back(fleet_row(host));
    if (with_devices && host.snapshot) devices += "\n" + status_text(*host.snapshot, style);
  }
  return render_table(fleet_columns(), rows, style) + devices;
}

json::value fleet_json(const std::vector<HostView>& hosts) {
  const auto host_json = [](const HostView& host) {
    return json::object{{"address", json_text(host.address)},
                        {"state", host.snapshot ? "ok" : "dead"},
                        {"problem", json_text(host.problem)},
                        {"status", host.snapshot ? status_json(*host.snapshot, {}) : nullptr}};
  };
  return json::object{{"schema", json_schema}, {"hosts", json_array(hosts, host_json)}};
}

}  // namespace gpuwhy
