#include "instrument/tick_clock.h"

#include <thread>

#include "gpuwhy/detail/ring.h"

namespace gpuwhy {

TickClock::TickClock() : base_(read_both()), latest_(base_) {}

// The tightest of a few tries, since we may be pre-empted between the two clocks.
TickClock::Pair TickClock::read_both() {
  Pair best{};
  uint64_t least_spread = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const uint64_t before = detail::ticks();
    const Nanos time = now();
    const uint64_t spread = detail::ticks() - before;
    if (spread < least_spread) best = {before + spread / 2, time};
    least_spread = std::min(least_spread, spread);
  }
  return best;
}

void TickClock::calibrate() {
  if (nanos_per_tick_ == 0) std::this_thread::sleep_for(base_.time + 2ms - now());
  const Pair current = read_both();
  // The TSC stops or resets while the machine is suspended; its rate is the same afterwards.
  const bool jumped =
      nanos_per_tick_ != 0 && std::chrono::abs(to_time(current.ticks) - current.time) > 100ms;
  if (jumped) base_ = current;
  latest_ = current;
  if (current.ticks > base_.ticks && (nanos_per_tick_ == 0 || current.time - base_.time > 50ms)) {
    nanos_per_tick_ = static_cast<double>((current.time - base_.time).count()) /
                      static_cast<double>(current.ticks - base_.ticks);
  }
}

}  // namespace gpuwhy
