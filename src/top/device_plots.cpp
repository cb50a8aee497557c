#include "top/device_plots.h"

#include "render/device_phrases.h"

namespace gpuwhy::top {

DevicePlots::DevicePlots(const Machine& machine, const DeviceSnapshot& device) {
  using enum Metric;
  const auto& recorded = machine.history->devices;
  const auto found =
      std::ranges::find(recorded, device.identity.index,
                        [](const RecordedDevice& one) { return one.identity.index; });
  const auto* history = found == recorded.end() ? nullptr : &found->series;
  const auto value = [&](Metric metric) { return device.readings[metric].value(); };
  const auto limit = [&](Metric metric) {
    return value(metric) || history == nullptr ? value(metric) : (*history)[metric].last_known();
  };
  const auto plot = [&](const char* label, Metric metric, std::optional<double> top, Ink ink) {
    return make_plot(label, metric, device.readings, history, top, ink);
  };
  busy = plot("Busy", gpu_busy_percent, 100, Ink::green);
  memory = plot("Mem", memory_used_bytes, limit(memory_total_bytes), Ink::blue);
  power = plot("Power", power_watts, limit(power_limit_watts), Ink::magenta);
  temperature = plot("Temp", temperature_celsius, 100, Ink::cyan);
  tensor = plot("Tensor", tensor_active_percent, 100, Ink::green);
  sm = plot("SM", sm_active_percent, 100, Ink::green);
  clock = plot("Clock", clock_sm_mhz, limit(clock_graphics_max_mhz), Ink::cyan);
  if (memory.share) memory.value_look.ink = ink_for_level(*memory.share, 0.8, 0.95);
  if (const auto celsius = value(temperature_celsius); celsius >= 80.0)
    temperature.ink = temperature.value_look.ink = ink_for_level(*celsius, 80, 87);
}

}  // namespace gpuwhy::top
