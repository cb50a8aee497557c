#pragma once

#include <cmath>
#include <optional>

#include "base/clock.h"
#include "base/enum_names.h"
#include "model/catalog.h"

namespace gpuwhy {

// `stale` covers every reading that has no fresh value: late, failed, or not yet measured.
enum class Missing : uint8_t { stale, unsupported, denied, lost, asleep };
constexpr auto names_of(Missing) {
  return std::array{"stale", "unsupported", "denied", "lost", "asleep"};
}

// A value with its time, or the reason that there is none.
class Reading {
 public:
  Reading() = default;
  Reading(Missing reason) : reason_(reason) {}  // NOLINT(google-explicit-constructor)
  Reading(double value, Nanos time) : value_(value), time_(time), known_(true) {}

  static Reading of(std::optional<double> value, Nanos time, Missing otherwise) {
    return value ? Reading(*value, time) : Reading(otherwise);
  }

  std::optional<double> value() const { return known_ ? std::optional(value_) : std::nullopt; }
  Nanos time() const { return time_; }
  Missing reason() const { return reason_; }  // only when there is no value
  bool is(Missing reason) const { return !known_ && reason_ == reason; }

 private:
  double value_ = 0;
  Nanos time_{};
  Missing reason_ = Missing::stale;
  bool known_ = false;
};

template <class Enum>
using Readings = PerMetric<Enum, Reading>;

// A rate over a short window is no more precise than this, and fewer digits compress better.
inline double to_four_digits(double rate) {
  if (rate < 1e4) return std::round(rate);
  const double unit = std::pow(10, std::floor(std::log10(rate)) - 3);
  return std::round(rate / unit) * unit;
}

inline Reading to_four_digits(const Reading& rate) {
  const auto value = rate.value();
  return value ? Reading(to_four_digits(*value), rate.time()) : rate;
}

// Turns a growing counter into a rate. A counter that steps back was reset, and gives no rate.
class RateMeter {
 public:
  Reading update(const Reading& total) {
    const Reading before = previous_;
    previous_ = total;
    const auto last = total.value();
    const auto first = before.value();
    if (!last) return total;
    if (!first || *last < *first || total.time() <= before.time()) return Missing::stale;
    return {(*last - *first) / to_seconds(total.time() - before.time()), total.time()};
  }

 private:
  Reading previous_;
};

}  // namespace gpuwhy
