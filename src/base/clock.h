#pragma once

#include <chrono>
#include <ctime>
#include <utility>

namespace gpuwhy {

// A duration, or a time on CLOCK_BOOTTIME, which never steps and is the same in every process.
using Nanos = std::chrono::nanoseconds;
using namespace std::chrono_literals;  // NOLINT(google-global-names-in-headers)

inline Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

inline Nanos now() { return read_clock(CLOCK_BOOTTIME); }

constexpr double to_seconds(Nanos duration) {
  return std::chrono::duration<double>(duration).count();
}

constexpr Nanos from_seconds(double seconds) {
  return std::chrono::duration_cast<Nanos>(std::chrono::duration<double>(seconds));
}

// For totals of durations that are not negative.
constexpr Nanos saturating_sum(Nanos a, Nanos b) {
  return a > Nanos::max() - b ? Nanos::max() : a + b;
}

// The timeout for poll() that ends no sooner than `deadline`.
inline int millis_until(Nanos deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now());
  return left.count() > 0 ? static_cast<int>(left.count()) : 0;
}

}  // namespace gpuwhy
