#include "base/strings.h"
#include "base/units.h"
#include "render/csv.h"
#include "render/status.h"

namespace gpuwhy {
namespace {

std::string row(const Snapshot& snapshot, const DeviceSnapshot& device,
                const MigInstance* instance) {
  const DeviceIdentity& identity = device.identity;
  std::vector<std::string> cells{
      format_utc(snapshot.unix_time),
      csv_text(snapshot.hostname),
      csv_text(identity.vendor),
      std::to_string(identity.index),
      instance != nullptr ? std::to_string(instance->index) : "",
      csv_text(instance != nullptr ? instance->uuid : identity.uuid),
      csv_text(instance != nullptr ? instance->name : identity.name),
      csv_text(identity.pci_address),
      std::string(name_of(device.state)),
      device.sample_time ? format_number(to_seconds(snapshot.time - *device.sample_time)) : ""};
  for (const Reading& reading : (instance != nullptr ? instance->readings : device.readings).all) {
    const auto value = reading.value();
    cells.push_back(value ? format_number(*value) : "");
  }
  return join(cells, ",") + "\n";
}

}  // namespace

std::string status_csv_header() {
  std::string header =
      "time,host,vendor,index,mig_index,uuid,name,pci_address,state,sample_age_seconds";
  for (const MetricInfo& metric : catalog<Metric>) header.append(",").append(metric.name);
  return header + "\n";
}

std::string status_csv_rows(const Snapshot& snapshot) {
  std::string rows;
  for (const DeviceSnapshot& device : snapshot.devices) {
    rows += row(snapshot, device, nullptr);
    for (const MigInstance& instance : device.mig_instances)
      rows += row(snapshot, device, &instance);
  }
  return rows;
}

}  // namespace gpuwhy
