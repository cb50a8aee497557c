#pragma once

#include "base/clock.h"

namespace gpuwhy {

// Turns recent TSC readings into times on our clock.
class TickClock {
 public:
  TickClock();

  // Before each batch, so that the error stays within the drift of a fraction of a second.
  void calibrate();

  Nanos to_time(uint64_t ticks) const {
    const double offset =
        static_cast<double>(static_cast<int64_t>(ticks - latest_.ticks)) * nanos_per_tick_;
    return latest_.time + Nanos(static_cast<int64_t>(std::max(-1e17, std::min(offset, 1e17))));
  }

 private:
  struct Pair {
    uint64_t ticks;
    Nanos time;
  };
  static Pair read_both();

  Pair base_;
  Pair latest_;
  double nanos_per_tick_ = 0;
};

}  // namespace gpuwhy
