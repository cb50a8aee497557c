#include "verdict/findings/slowdown.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "base/units.h"
#include "model/throttle.h"
#include "verdict/findings/findings.h"

namespace gpuwhy {
namespace {

using Value = std::optional<double>;

// Under MIG there is no busy share, and the driver's own idle bit must do.
bool is_working(Value busy_percent, uint64_t reasons) {
  return busy_percent ? *busy_percent >= 20 : (reasons & throttle::idle) == 0;
}

void find_full_clock(const DeviceUse& use, Slowdown& slowdown) {
  constexpr uint64_t any_slowdown =
      throttle::thermal | throttle::power_cap | throttle::power_brake | throttle::hardware_slowdown;
  TimeMean unthrottled;
  walk(
      use.held,
      [&](Span span, Value mask, Value busy, Value clock) {
        const uint64_t reasons = throttle::bits(mask.value_or(0));
        if (mask && is_working(busy, reasons) && (reasons & any_slowdown) == 0) {
          unthrottled.add(span, clock);
        }
      },
      use[Metric::throttle_reasons_mask], use[Metric::gpu_busy_percent], use[Metric::clock_sm_mhz]);
  slowdown.full_clock_was_seen = unthrottled.known() >= 2s;
  slowdown.full_clock_mhz = slowdown.full_clock_was_seen
                                ? unthrottled.mean()
                                : use[Metric::clock_graphics_max_mhz].last_known();
  if (slowdown.full_clock_mhz <= 0.0) slowdown.full_clock_mhz.reset();
}

}  // namespace

bool is_thermal(const ClockState& state) {
  if ((state.reasons & throttle::thermal) != 0) return true;
  return (state.reasons & throttle::hardware_slowdown) != 0 &&
         (state.reasons & throttle::power_brake) == 0 && state.celsius >= 80.0;
}

Slowdown measure_slowdown(const DeviceUse& use,
                          const std::function<bool(const ClockState&)>& counts) {
  Slowdown slowdown;
  find_full_clock(use, slowdown);
  walk(
      use.held,
      [&](Span span, Value mask, Value busy, Value clock, Value watts, Value celsius) {
        ClockState state{throttle::bits(mask.value_or(0)), celsius};
        if (!mask || !is_working(busy, state.reasons)) return;
        slowdown.working += span.length();
        if (clock && slowdown.full_clock_mhz) {
          state.share_of_full_clock = *clock / *slowdown.full_clock_mhz;
        }
        if (!counts(state)) return;
        slowdown.span = {slowdown.throttled > 0ns ? slowdown.span.begin : span.begin, span.end};
        slowdown.throttled += span.length();
        slowdown.reasons |= state.reasons;
        slowdown.clock_mhz.add(span, clock);
        slowdown.power_watts.add(span, watts);
        slowdown.temperature_celsius.add(span, celsius);
      },
      use[Metric::throttle_reasons_mask], use[Metric::gpu_busy_percent], use[Metric::clock_sm_mhz],
      use[Metric::power_watts], use[Metric::temperature_celsius]);
  return slowdown;
}

std::optional<double> Slowdown::clock_loss() const {
  const auto clock = clock_mhz.mean();
  if (!clock || !full_clock_mhz) return std::nullopt;
  return 1 - *clock / *full_clock_mhz;
}

std::vector<std::string> Slowdown::evidence(const Run& run) const {
  std::vector<std::string> lines{fmt::format("the driver reported {} for {}, {}",
                                             join(throttle::names(reasons), " and "),
                                             format_duration(throttled), between(run, span))};
  if (const auto loss = clock_loss()) {
    lines.push_back(fmt::format("the SM clock averaged {:.0f} MHz, {} below {} {:.0f} MHz",
                                clock_mhz.mean().value_or(0), format_share(*loss),
                                full_clock_was_seen ? "its unthrottled" : "its maximum of",
                                full_clock_mhz.value_or(0)));
  }
  return lines;
}

}  // namespace gpuwhy
