#include "verdict/energy.h"

#include <cmath>

namespace gpuwhy {
namespace {

// Integrates power over spans that never go back.
class PowerIntegral {
 public:
  explicit PowerIntegral(const Series& power) : cursor_(power) {}

  TimeMean over(Span span) {
    TimeMean mean;
    while (span.begin < span.end) {
      const auto watts = cursor_.at(span.begin);
      const Nanos end = std::min(span.end, cursor_.next_change());
      mean.add({span.begin, end}, watts);
      span.begin = end;
    }
    return mean;
  }

 private:
  Series::Cursor cursor_;
};

}  // namespace

const char* Energy::method() const {
  if (!counter_joules) return "power_samples";
  return counter_was_patched ? "counter_and_power_samples" : "counter";
}

bool Energy::methods_disagree() const {
  if (!counter_joules || !integrated_joules) return false;
  const double difference = std::abs(*counter_joules - *integrated_joules);
  return difference > 100 && difference > 0.25 * std::max(*counter_joules, *integrated_joules);
}

Energy measure_energy(const RecordedDevice& device, Span span) {
  Energy energy;
  const Series& power = device.series[Metric::power_watts];
  if (const TimeMean whole = PowerIntegral(power).over(span); whole.known() > 0ns) {
    energy.integrated_joules = whole.integral();
  }

  const double most_watts = 2 * peak(device.series[Metric::power_limit_watts], span).value_or(2500);
  PowerIntegral integral(power);
  Series::Cursor counter(device.series[Metric::energy_joules]);
  std::optional<std::pair<Nanos, double>> previous;
  Nanos covered_until = span.begin;
  double counted = 0;
  double patched = 0;
  while (const auto point = counter.take()) {
    if (!point->value) continue;
    const auto before = std::exchange(previous, std::pair(point->time, *point->value));
    if (!before) continue;
    const Span step{before->first, point->time};
    const Span inside = overlap(step, span);
    const double joules = *point->value - before->second;
    // The counter moves about every 100 ms, so a short step may hold a little more than its time's.
    const bool possible = joules >= 0 && joules <= most_watts * to_seconds(step.length() + 200ms);
    if (inside.length() == 0ns || !possible) continue;
    patched += integral.over({covered_until, inside.begin}).integral();
    counted += joules * to_seconds(inside.length()) / to_seconds(step.length());
    covered_until = inside.end;
  }
  if (covered_until == span.begin) return energy;
  patched += integral.over({covered_until, span.end}).integral();
  energy.counter_joules = counted + patched;
  energy.counter_was_patched = patched > 0.01 * counted;
  return energy;
}

}  // namespace gpuwhy
