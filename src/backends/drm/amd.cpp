#include "backends/drm/gpu_metrics.h"
#include "backends/drm/sensors.h"
#include "backends/drm/sysfs.h"
#include "base/files.h"
#include "base/strings.h"

namespace gpuwhy::drm {
namespace {

using enum Metric;

// pcie_bw is left alone: it sleeps for a second, and gives only an estimate.
class AmdSensors : public Sensors {
 public:
  explicit AmdSensors(Card card) : card_(std::move(card)) {}

  void read(Cost cost, DeviceSnapshot& device) override {
    if (cost == Cost::fixed) read_fixed(device);
    if (cost == Cost::cheap) read_cheap(device.readings);
    if (cost != Cost::costly) return;
    device.readings[power_limit_watts] = unless_zero(sensor("power1_cap", 1e-6));
    device.readings[fan_rpm] = sensor("fan1_input");
    const Reading pwm = sensor("pwm1");
    device.readings[fan_percent] =
        pwm.value() ? Reading(std::round(*pwm.value() / 2.55), pwm.time()) : pwm;
  }

 private:
  Reading file(const char* name) const { return read_number(card_.device_file(name)); }
  Reading sensor(const std::string& name, double scale = 1) const {
    return read_number(hwmon_ + name, scale);
  }

  GpuMetrics read_metrics() const {
    return decode_gpu_metrics(read_small_file(card_.device_file("gpu_metrics")).value_or(""))
        .value_or(GpuMetrics{});
  }

  // Lines such as "1: 2660Mhz *".
  Reading highest_level(const char* name) const {
    const std::string levels = lower_case(read_text(card_.device_file(name)).value_or(""));
    std::optional<double> highest;
    for (const std::string_view word : split(levels)) {
      if (word.ends_with("mhz"))
        highest = std::max(highest, parse_number<double>(word.substr(0, word.size() - 3)));
    }
    return Reading::of(highest, now(), Missing::unsupported);
  }

  void read_fixed(DeviceSnapshot& device) {
    hwmon_ = find_hwmon(card_);
    // MI300 has no sensor at the edge.
    die_sensor_ = find_sensor(hwmon_, "temp", "edge")
                      .value_or(find_sensor(hwmon_, "temp", "junction").value_or("temp1"));
    memory_sensor_ = find_sensor(hwmon_, "temp", "mem").value_or("none");
    device.identity.unified_memory = read_metrics().is_apu;
    device.readings[power_default_limit_watts] = unless_zero(sensor("power1_cap_default", 1e-6));
    device.readings[clock_graphics_max_mhz] = highest_level("pp_dpm_sclk");
    device.readings[clock_memory_max_mhz] = highest_level("pp_dpm_mclk");
  }

  // The plain files come first, since their units are the same on every card.
  void read_cheap(Readings<Metric>& readings) const {
    const GpuMetrics metrics = read_metrics();
    const auto from = [](GpuMetrics::Value value) {
      return Reading::of(value, now(), Missing::unsupported);
    };
    readings[gpu_busy_percent] = first_of({file("gpu_busy_percent"), from(metrics.busy_percent)});
    readings[memory_busy_percent] =
        first_of({file("mem_busy_percent"), from(metrics.memory_busy_percent)});
    const Reading used = readings[memory_used_bytes] = file("mem_info_vram_used");
    const Reading total = readings[memory_total_bytes] = file("mem_info_vram_total");
    readings[memory_free_bytes] =
        used.value() && total.value()
            ? Reading(std::max(*total.value() - *used.value(), 0.0), used.time())
            : (used.value() ? total : used);
    readings[power_watts] = first_of(
        {sensor("power1_average", 1e-6), sensor("power1_input", 1e-6), from(metrics.watts)});
    readings[energy_joules] = from(metrics.joules);
    readings[temperature_celsius] =
        first_of({sensor(die_sensor_ + "_input", 1e-3), from(metrics.celsius),
                  from(metrics.hotspot_celsius)});
    readings[memory_temperature_celsius] = first_of(
        {unless_zero(sensor(memory_sensor_ + "_input", 1e-3)), from(metrics.memory_celsius)});
    readings[clock_sm_mhz] = readings[clock_graphics_mhz] =
        first_of({sensor("freq1_input", 1e-6), from(metrics.graphics_mhz)});
    readings[clock_memory_mhz] = first_of({sensor("freq2_input", 1e-6), from(metrics.memory_mhz)});
    readings[throttle_reasons_mask] = from(metrics.throttle_reasons);
    readings[pcie_replays] = from(metrics.pcie_replays);
  }

  Card card_;
  std::string hwmon_;
  std::string die_sensor_;
  std::string memory_sensor_;
};

}  // namespace

std::unique_ptr<Sensors> make_amd_sensors(const Card& card) {
  return std::make_unique<AmdSensors>(card);
}

}  // namespace gpuwhy::drm
