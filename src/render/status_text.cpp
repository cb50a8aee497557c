#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "model/series.h"
#include "model/throttle.h"
#include "model/xid.h"
#include "render/status.h"
#include "render/table.h"

namespace gpuwhy {
namespace {

using Value = std::optional<double>;

Cell unknown() { return {"-", Ink::faint}; }

Ink by_level(double value, double high, double critical) {
  if (value >= critical) return Ink::red;
  return value >= high ? Ink::yellow : Ink::plain;
}

Cell percent_cell(Value percent) {
  if (!percent) return unknown();
  return {fmt::format("{:.0f}%", *percent), *percent >= 10 ? Ink::green : Ink::plain};
}

Cell memory_cell(const Readings<Metric>& readings) {
  const Value used = readings[Metric::memory_used_bytes].value();
  const Value total = readings[Metric::memory_total_bytes].value();
  if (!used || !total) return unknown();
  return {fmt::format("{:.1f}/{:.1f}", *used / gib, *total / gib),
          by_level(*used / *total, 0.8, 0.95)};
}

Cell power_cell(const Readings<Metric>& readings) {
  const Value watts = readings[Metric::power_watts].value();
  const Value limit = readings[Metric::power_limit_watts].value();
  if (!watts) return unknown();
  return {limit ? fmt::format("{:.0f}/{:.0f}", *watts, *limit) : fmt::format("{:.0f}", *watts)};
}

Cell temperature_cell(Value celsius) {
  if (!celsius) return unknown();
  return {fmt::format("{:.0f}C", *celsius), by_level(*celsius, 80, 87)};
}

Cell clock_cell(const Readings<Metric>& readings) {
  const Value mhz = readings[Metric::clock_sm_mhz].value();
  return mhz ? Cell{fmt::format("{:.0f}", *mhz)} : unknown();
}

std::string short_name(std::string name) {
  if (name.starts_with("NVIDIA ")) name.erase(0, 7);
  return name.empty() ? "(name unknown)" : name;
}

std::vector<Cell> reading_cells(Cell label, Cell name, const Readings<Metric>& readings) {
  return {std::move(label),
          std::move(name),
          percent_cell(readings[Metric::gpu_busy_percent].value()),
          percent_cell(readings[Metric::sm_active_percent].value()),
          percent_cell(readings[Metric::tensor_active_percent].value()),
          memory_cell(readings),
          power_cell(readings),
          temperature_cell(readings[Metric::temperature_celsius].value()),
          clock_cell(readings)};
}

std::string device_table(const Snapshot& snapshot, const Style& style) {
  std::vector<std::vector<Cell>> rows;
  for (const DeviceSnapshot& device : snapshot.devices) {
    const Cell label{std::to_string(device.identity.index)};
    const Cell name{short_name(device.identity.name)};
    if (device.state != DeviceState::ok) {
      const bool faulty =
          device.state == DeviceState::lost || device.state == DeviceState::unresponsive;
      rows.push_back(
          {label, name, {std::string(name_of(device.state)), faulty ? Ink::red : Ink::faint}});
      continue;
    }
    rows.push_back(reading_cells(label, name, device.readings));
    for (const MigInstance& instance : device.mig_instances) {
      const size_t profile = instance.name.find("MIG ");
      rows.push_back(
          reading_cells({fmt::format("{}:{}", device.identity.index, instance.index), Ink::faint},
                        {"  " + instance.name.substr(profile == std::string::npos ? 0 : profile)},
                        instance.readings));
    }
  }
  return render_table({{"GPU"},
                       {"Name", false, 8},
                       {"Busy", true},
                       {"SM", true},
                       {"Tensor", true},
                       {"Memory GiB", true},
                       {"Power W", true},
                       {"Temp", true},
                       {"MHz", true}},
                      rows, style);
}

std::string device_remarks(const DeviceSnapshot& device, Nanos time, const Style& style) {
  std::string text;
  const auto remark = [&](Ink ink, const std::string& words) {
    text += style.paragraph(fmt::format("GPU {}: ", device.identity.index), words, ink);
  };
  const auto count = [&](Metric metric) { return device.readings[metric].value().value_or(0); };
  if (device.state != DeviceState::ok && device.state != DeviceState::asleep) {
    std::vector<std::string> facts{device.identity.uuid, device.identity.pci_address};
    if (device.sample_time)
      facts.push_back("last read " + format_duration(time - *device.sample_time) + " ago");
    std::erase(facts, "");
    remark(Ink::red, device.problem + (facts.empty() ? "" : " (" + join(facts, ", ") + ")"));
  }
  const uint64_t slowdowns = throttle::bits(count(Metric::throttle_reasons_mask)) & ~throttle::idle;
  if (slowdowns != 0)
    remark(Ink::yellow, "clocks held by " + join(throttle::names(slowdowns), ", "));
  if (const double errors = count(Metric::ecc_uncorrected_errors); errors > 0) {
    remark(Ink::red, fmt::format("{:.0f} uncorrected ECC errors since the driver loaded", errors));
  }
  if (count(Metric::remapped_rows_failed) > 0) remark(Ink::red, "a row remapping has failed");
  if (count(Metric::remapped_rows_pending) > 0)
    remark(Ink::yellow, "a row remapping waits for a reset");
  for (const XidCount& xid : device.xids) {
    remark(Ink::yellow, fmt::format("{} x{}, last {} ago", xid_label(xid.code), xid.count,
                                    format_duration(Span{xid.last_time, time}.length())));
  }
  if (device.identity.mig_enabled) remark(Ink::faint, "the busy share is unavailable under MIG");
  if (device.identity.unified_memory) remark(Ink::faint, "unified memory, shared with the host");
  if (device.state == DeviceState::ok && device.processes_missing) {
    remark(Ink::faint, fmt::format("no process list ({})", name_of(*device.processes_missing)));
  }
  return text;
}

Cell bytes_cell(Value bytes) {
  if (!bytes) return unknown();
  return {*bytes >= gib ? fmt::format("{:.1f}G", *bytes / gib)
                        : fmt::format("{:.0f}M", *bytes / mib)};
}

Cell command_cell(const ProcessDetails& details) {
  if (details.visibility == Visibility::foreign) return {"(in another PID namespace)", Ink::faint};
  if (details.visibility == Visibility::hidden) return {"(hidden from this user)", Ink::faint};
  if (details.visibility == Visibility::unread) return {"(could not be looked up)", Ink::faint};
  std::string workload;
  if (!details.container.empty()) workload = "[container " + details.container + "] ";
  if (!details.pod.empty()) workload = "[pod " + details.pod.substr(0, 8) + "] ";
  if (!details.slurm_job.empty()) workload = "[slurm " + details.slurm_job + "] ";
  // In a narrow table the arguments say more than the program's folder.
  std::string command = details.command.empty() ? details.name : details.command;
  if (command.starts_with('/')) command.erase(0, command.rfind('/', command.find(' ')) + 1);
  return {workload + command};
}

std::string process_table(const Snapshot& snapshot, const Style& style) {
  std::vector<std::vector<Cell>> rows;
  for (const DeviceSnapshot& device : snapshot.devices) {
    for (const GpuProcess& process : device.processes) {
      std::string place = std::to_string(device.identity.index);
      const auto instance =
          std::ranges::find(device.mig_instances, process.gpu_instance, &MigInstance::gpu_instance);
      if (instance != device.mig_instances.end()) place += fmt::format(":{}", instance->index);
      const ProcessDetails& details = process.details;
      rows.push_back({{place},
                      {std::to_string(process.pid)},
                      details.user.empty() ? unknown() : Cell{details.user},
                      bytes_cell(process.readings[TenantMetric::memory_bytes].value()),
                      percent_cell(process.readings[TenantMetric::gpu_busy_percent].value()),
                      percent_cell(details.cpu_percent),
                      bytes_cell(details.rss_bytes),
                      command_cell(details)});
    }
  }
  if (rows.empty()) return "";
  return "\n" + render_table({{"GPU"},
                              {"PID", true},
                              {"User", false, 10},
                              {"Memory", true},
                              {"Busy", true},
                              {"CPU", true},
                              {"RSS", true},
                              {"Command", false, 12}},
                             rows, style);
}

std::string host_line(const Snapshot& snapshot, const Style& style) {
  const auto shown = [&](HostMetric metric, double unit, int decimals) {
    const Value value = snapshot.host[metric].value();
    return value ? fmt::format("{:.{}f}", *value / unit, decimals) : "-";
  };
  using enum HostMetric;
  return style.paragraph(
      "Host: ",
      fmt::format("CPU {}% of {}, load {}, memory {}/{} GiB, disk {}r {}w MiB/s",
                  shown(cpu_percent, 1, 0), shown(cpu_count, 1, 0), shown(load_1m, 1, 1),
                  shown(memory_used_bytes, gib, 1), shown(memory_total_bytes, gib, 1),
                  shown(disk_read_bytes_per_second, mib, 0),
                  shown(disk_write_bytes_per_second, mib, 0)),
      Ink::bold);
}

}  // namespace

std::string status_text(const Snapshot& snapshot, const Style& style) {
  std::string title = printable(snapshot.hostname);
  std::string problems;
  for (const DriverInfo& driver : snapshot.drivers) {
    if (!driver.problem.empty()) problems += style.paragraph("", driver.problem);
    if (driver.state != DriverState::ok) continue;
    title += "  driver " + driver.version;
    if (!driver.cuda_version.empty()) title += "  CUDA " + driver.cuda_version;
  }
  std::string text = style.paint(Ink::bold, shorten(title, style.columns)) + "\n" + problems;
  if (snapshot.devices.empty() && problems.empty()) text += "The driver reports no GPU.\n";
  if (!snapshot.devices.empty()) {
    text += device_table(snapshot, style);
    for (const DeviceSnapshot& device : snapshot.devices) {
      text += device_remarks(device, snapshot.time, style);
    }
    text += process_table(snapshot, style) + "\n";
  }
  return text + host_line(snapshot, style);
}

}  // namespace gpuwhy
