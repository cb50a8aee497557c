#include <algorithm>

#include "base/units.h"
#include "model/series.h"
#include "model/throttle.h"
#include "model/xid.h"
#include "render/status.h"

namespace gpuwhy {
namespace {

template <class Enum>
void add_readings(const Readings<Enum>& readings, json::object& values, json::object& missing) {
  readings.for_each([&](const MetricInfo& metric, const Reading& reading) {
    values[metric.name] = json_number(reading.value());
    if (!reading.value()) missing[metric.name] = name_of(reading.reason());
  });
}

template <class Enum>
void add_metrics(const Readings<Enum>& readings, json::object& owner) {
  json::object values;
  json::object missing;
  add_readings(readings, values, missing);
  owner["metrics"] = std::move(values);
  owner["missing"] = std::move(missing);
}

json::value age(Nanos then, Nanos time) {
  return json_number(to_seconds(Span{then, time}.length()));
}

json::object process_json(const GpuProcess& process) {
  const ProcessDetails& details = process.details;
  json::object object{{"pid", process.pid > 0 ? json::value(process.pid) : nullptr},
                      {"type", process.type}};
  json::object missing;
  add_readings(process.readings, object, missing);
  object.insert({{"visibility", name_of(details.visibility)},
                 {"name", json_text(details.name)},
                 {"user", json_text(details.user)},
                 {"command", json_text(details.command)},
                 {"cpu_percent", json_number(details.cpu_percent)},
                 {"rss_bytes", json_number(details.rss_bytes)},
                 {"container", json_text(details.container)},
                 {"pod", json_text(details.pod)},
                 {"slurm_job", json_text(details.slurm_job)},
                 {"gpu_instance", json_number(process.gpu_instance)},
                 {"missing", std::move(missing)}});
  return object;
}

json::object instance_json(const MigInstance& instance) {
  json::object object{{"index", instance.index},
                      {"uuid", json_text(instance.uuid)},
                      {"name", json_text(instance.name)},
                      {"gpu_instance", json_number(instance.gpu_instance)},
                      {"compute_instance", json_number(instance.compute_instance)}};
  add_metrics(instance.readings, object);
  return object;
}

json::object driver_json(const DriverInfo& driver) {
  return {{"vendor", driver.vendor},
          {"state", name_of(driver.state)},
          {"version", json_text(driver.version)},
          {"library_version", json_text(driver.library_version)},
          {"cuda_version", json_text(driver.cuda_version)},
          {"problem", json_text(driver.problem)}};
}

json::object device_json(const DeviceSnapshot& device, const DeviceView& view, Nanos time) {
  const DeviceIdentity& identity = device.identity;
  const auto mask = device.readings[Metric::throttle_reasons_mask].value();
  json::object object{
      {"vendor", identity.vendor},
      {"index", identity.index},
      {"cuda_index", json_number(view.cuda_ordinal())},
      {"framework_device", json_text(view.device() ? view.device()->to_string() : "")},
      {"uuid", json_text(identity.uuid)},
      {"name", json_text(identity.name)},
      {"pci_address", json_text(identity.pci_address)},
      {"state", name_of(device.state)},
      {"problem", json_text(device.problem)},
      {"sample_age_seconds", device.sample_time ? age(*device.sample_time, time) : nullptr},
      {"unified_memory", identity.unified_memory},
      {"mig_enabled", identity.mig_enabled},
      {"throttle_reasons", mask ? json_texts(throttle::names(throttle::bits(*mask))) : nullptr}};
  add_metrics(device.readings, object);
  object["xids"] = json_array(device.xids, [&](const XidCount& xid) {
    return json::object{{"code", xid.code},
                        {"count", xid.count},
                        {"last_age_seconds", age(xid.last_time, time)},
                        {"meaning", describe_xid(xid.code).meaning}};
  });
  object["mig_instances"] = json_array(device.mig_instances, instance_json);
  object["processes"] = json_array(device.processes, process_json);
  object["lists_only_own_processes"] = device.lists_only_own_processes;
  object["processes_missing"] =
      json_text(device.processes_missing ? name_of(*device.processes_missing) : "");
  return object;
}

}  // namespace

json::value status_json(const Snapshot& snapshot, const Environment& environment) {
  json::object host{{"hostname", json_text(snapshot.hostname)},
                    {"in_pid_namespace", snapshot.in_pid_namespace}};
  add_metrics(snapshot.host, host);

  const std::vector<DeviceView> views = device_views(as_candidates(snapshot), environment);
  json::array devices;
  for (size_t i = 0; i < views.size(); ++i) {
    devices.push_back(device_json(snapshot.devices[i], views[i], snapshot.time));
  }
  return json::object{{"schema", json_schema},
                      {"time", format_utc(snapshot.unix_time)},
                      {"host", std::move(host)},
                      {"drivers", json_array(snapshot.drivers, driver_json)},
                      {"devices", std::move(devices)}};
}

}  // namespace gpuwhy
