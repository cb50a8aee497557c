#include "sampler/schedule.h"

#include <algorithm>

namespace gpuwhy {

// The slack keeps a tick that comes a little early from putting a reading off by a whole interval.
bool Schedule::elapsed(std::optional<Nanos> last, Nanos time, Nanos period) {
  return !last || time - *last >= period - 50ms;
}

bool Schedule::costly_due(Nanos time, bool fresh) {
  if (!fresh && !elapsed(last_costly_, time, costly_period)) return false;
  last_costly_ = time;
  return true;
}

bool Schedule::rates_due(Nanos time, bool fresh) {
  if (!last_rates_) return true;
  if (time - *last_rates_ < shortest_rate_window) return false;
  if (has_rate_ && !fresh && !elapsed(last_rates_, time, costly_period)) return false;
  has_rate_ = true;
  return true;
}

bool Schedule::processes_due(Nanos time, bool fresh, std::optional<double> memory_used) {
  // Early listings are rationed, so that a job whose memory never rests is not polled harder.
  constexpr int most_early_listings = 8;
  if (elapsed(last_processes_, time, costly_period)) {
    if (memory_used == memory_when_listed_) {
      early_listings_left_ = std::min(early_listings_left_ + 1, most_early_listings);
    }
  } else if (memory_used != memory_when_listed_ && early_listings_left_ > 0) {
    --early_listings_left_;
  } else if (!fresh) {
    return false;
  }
  last_processes_ = time;
  memory_when_listed_ = memory_used;
  return true;
}

}  // namespace gpuwhy
