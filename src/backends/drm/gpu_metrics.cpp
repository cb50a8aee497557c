#include "backends/drm/gpu_metrics.h"

#include <algorithm>
#include <array>

#include "model/throttle.h"

namespace gpuwhy::drm {
namespace {

// Offsets; 0 where the version lacks the field, or where its unit is not certain.
struct Layout {
  int format, content;
  size_t size;
  size_t temperature, hotspot, memory_temperature, busy, memory_busy, power, energy, graphics_clock,
      memory_clock, replays, throttlers;
};

// The scale of activity differs among APUs of format 2, so it is left to gpu_busy_percent.
// clang-format off
constexpr std::array<Layout, 12> layouts{{
  //     size temp hot mem busy umc power energy gfx  uclk replay throttle
  {1, 0,  80, 16, 18, 20,  28, 30,  34,    0,    54,  58,    0,    0},
  {1, 1,  96,  4,  6,  8,  16, 18,  22,    0,    54,  58,    0,    0},
  {1, 2, 104,  4,  6,  8,  16, 18,  22,    0,    54,  58,    0,    0},
  {1, 3, 120,  4,  6,  8,  16, 18,  22,    0,    54,  58,    0,  112},
  {1, 4, 288,  0,  4,  6,  12, 14,  10,   24,   240, 280,   88,    0},
  {1, 5, 360,  0,  4,  6,  12, 14,  10,   88,   312, 352,  152,    0},
  {2, 0, 120, 16,  0,  0,   0,  0,   0,    0,    80,  84,    0,    0},
  {2, 1, 120,  4,  0,  0,   0,  0,  40,    0,    76,  80,    0,    0},
  {2, 2, 128,  4,  0,  0,   0,  0,  40,    0,    76,  80,    0,  120},
  {2, 3, 152,  4,  0,  0,   0,  0,  40,    0,    76,  80,    0,  120},
  {2, 4, 168,  4,  0,  0,   0,  0,  40,    0,    76,  80,    0,  120},
  {3, 0, 264,  4,  0,  0,  42,  0, 112,    0,   174, 186,    0,    0},
}};
// clang-format on

// A field that is not filled in has every bit set.
template <class Unsigned>
std::optional<Unsigned> field(std::string_view bytes, size_t offset) {
  Unsigned value = 0;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  if (offset == 0 || value == static_cast<Unsigned>(~Unsigned{})) return std::nullopt;
  return value;
}

template <class Unsigned = uint16_t>
GpuMetrics::Value number(std::string_view bytes, size_t offset, double divisor = 1) {
  const auto value = field<Unsigned>(bytes, offset);
  return value ? GpuMetrics::Value(static_cast<double>(*value) / divisor) : std::nullopt;
}

// The SMU's bits: 0-15 power, 16-31 current, 32-55 temperature.
double to_throttle_reasons(uint64_t throttlers, GpuMetrics::Value hotspot_celsius) {
  constexpr uint64_t hotspot = uint64_t{1} << 36;
  if (hotspot_celsius < 90.0) throttlers &= ~hotspot;  // a cool card is not slowed by heat
  const uint64_t power = (throttlers & 0xffff'ffff) != 0 ? throttle::power_cap : 0;
  const uint64_t heat = (throttlers >> 32 & 0xff'ffff) != 0 ? throttle::software_thermal : 0;
  return static_cast<double>(power | heat);
}

}  // namespace

std::optional<GpuMetrics> decode_gpu_metrics(std::string_view bytes) {
  if (bytes.size() < 4) return std::nullopt;
  const size_t stated_size = static_cast<uint8_t>(bytes[0]) | static_cast<uint8_t>(bytes[1]) << 8;
  const auto* layout = std::ranges::find_if(layouts, [&](const Layout& one) {
    return one.format == bytes[2] && one.content == bytes[3] && one.size == stated_size;
  });
  if (layout == layouts.end() || bytes.size() < layout->size) return std::nullopt;

  const bool is_apu = layout->format > 1;
  GpuMetrics metrics{.is_apu = is_apu,
                     .celsius = number(bytes, layout->temperature, is_apu ? 100 : 1),
                     .hotspot_celsius = number(bytes, layout->hotspot),
                     .memory_celsius = number(bytes, layout->memory_temperature),
                     .busy_percent = number(bytes, layout->busy),
                     .memory_busy_percent = number(bytes, layout->memory_busy),
                     .watts = layout->format == 3 ? number<uint32_t>(bytes, layout->power, 1000)
                                                  : number(bytes, layout->power, is_apu ? 1000 : 1),
                     .joules = number<uint64_t>(bytes, layout->energy, 65536),
                     .graphics_mhz = number(bytes, layout->graphics_clock),
                     .memory_mhz = number(bytes, layout->memory_clock),
                     .pcie_replays = number<uint64_t>(bytes, layout->replays)};
  if (metrics.memory_celsius == 0.0) metrics.memory_celsius.reset();  // no such sensor
  if (const auto throttlers = field<uint64_t>(bytes, layout->throttlers))
    metrics.throttle_reasons = to_throttle_reasons(*throttlers, metrics.hotspot_celsius);
  return metrics;
}

}  // namespace gpuwhy::drm
