#include "base/json_node.h"
#include "remote/remote.h"
#include "remote/times.h"

namespace gpuwhy::remote {
namespace {

template <class Enum>
Readings<Enum> read_readings(JsonNode values, JsonNode missing, Nanos time) {
  Readings<Enum> readings;
  for (size_t i = 0; i < readings.all.size(); ++i) {
    const std::string_view name = catalog<Enum>[i].name;
    const auto value = values[name].number();
    readings.all[i] =
        Reading::of(value && std::isfinite(*value) ? value : std::nullopt, time,
                    from_name<Missing>(missing[name].text()).value_or(Missing::unsupported));
  }
  return readings;
}

GpuProcess read_process(JsonNode process, Nanos time) {
  return {.pid = process["pid"].integer().value_or(0),
          .type = process["type"].text(),
          .gpu_instance = process["gpu_instance"].integer(),
          .readings = read_readings<TenantMetric>(process, process["missing"], time),
          .details = {
              .visibility =
                  from_name<Visibility>(process["visibility"].text()).value_or(Visibility::unread),
              .name = process["name"].text(),
              .user = process["user"].text(),
              .command = process["command"].text(),
              .container = process["container"].text(),
              .pod = process["pod"].text(),
              .slurm_job = process["slurm_job"].text(),
              .cpu_percent = process["cpu_percent"].number(),
              .rss_bytes = process["rss_bytes"].number()}};
}

DeviceSnapshot read_device(JsonNode node, Nanos time) {
  DeviceSnapshot device{
      .identity = {node["vendor"].text(), node["index"].integer().value_or(0), node["uuid"].text(),
                   node["name"].text(), node["pci_address"].text(), node["unified_memory"].flag(),
                   node["mig_enabled"].flag()},
      .state = from_name<DeviceState>(node["state"].text()).value_or(DeviceState::unresponsive),
      .problem = node["problem"].text(),
      .readings = read_readings<Metric>(node["metrics"], node["missing"], time),
      .processes_missing = from_name<Missing>(node["processes_missing"].text()),
      .lists_only_own_processes = node["lists_only_own_processes"].flag()};
  if (const auto age = node["sample_age_seconds"].number()) device.sample_time = before(time, *age);
  for (const JsonNode process : node["processes"].items())
    device.processes.push_back(read_process(process, time));
  for (const JsonNode part : node["mig_instances"].items()) {
    device.mig_instances.push_back({part["index"].integer().value_or(0), part["uuid"].text(),
                                    part["name"].text(), part["gpu_instance"].integer(),
                                    part["compute_instance"].integer(),
                                    read_readings<Metric>(part["metrics"], part["missing"], time)});
  }
  for (const JsonNode xid : node["xids"].items()) {
    device.xids.push_back({xid["code"].integer().value_or(0),
                           as_count(xid["count"].number().value_or(1)),
                           before(time, xid["last_age_seconds"].number().value_or(0))});
  }
  return device;
}

}  // namespace

Result<Snapshot> read_status(std::string_view text) {
  const boost::json::value parsed = parse_json_or_null(text);
  const JsonNode document(parsed);
  const JsonNode host = document["host"];
  if (document["schema"].integer() != 1 || document["time"].text().empty())
    return fail("it is not gpuwhy serve");
  const Nanos time = now();
  Snapshot snapshot{.time = time,
                    .unix_time = read_clock(CLOCK_REALTIME),
                    .hostname = host["hostname"].text(),
                    .host = read_readings<HostMetric>(host["metrics"], host["missing"], time),
                    .in_pid_namespace = host["in_pid_namespace"].flag()};
  for (const JsonNode driver : document["drivers"].items()) {
    snapshot.drivers.push_back(
        {driver["vendor"].text(),
         from_name<DriverState>(driver["state"].text()).value_or(DriverState::failed),
         driver["version"].text(), driver["library_version"].text(), driver["cuda_version"].text(),
         driver["problem"].text()});
  }
  for (const JsonNode device : document["devices"].items())
    snapshot.devices.push_back(read_device(device, time));
  return snapshot;
}

}  // namespace gpuwhy::remote
