#include "model/series.h"

#include <algorithm>
#include <cmath>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace gpuwhy {

// A point is a varint of (milliseconds since the last point, whether it has a value), then the
// value's change in thousandths.
void Series::append(Nanos time, std::optional<double> value) {
  constexpr double largest = 0x1p61 / 1000;
  if (value && (std::isnan(*value) || std::abs(*value) > largest)) value.reset();
  const int64_t step = std::max<int64_t>(time / 1ms - millis_, 0);
  millis_ += step;
  protozero::add_varint_to_buffer(&packed_, static_cast<uint64_t>(step) << 1 | (value ? 1 : 0));
  if (!value) return;
  const int64_t thousandths = std::llround(*value * 1000);
  protozero::add_varint_to_buffer(&packed_, protozero::encode_zigzag64(thousandths - thousandths_));
  thousandths_ = thousandths;
  last_known_ = value;
}

Series::Cursor::Cursor(const Series& series)
    : at_(series.packed_.data()), end_(at_ + series.packed_.size()) {
  take();
}

std::optional<Series::Point> Series::Cursor::take() {
  const std::optional<Point> taken = next_;
  if (taken) current_ = taken->value;
  next_.reset();
  if (at_ == end_) return taken;
  const uint64_t head = protozero::decode_varint(&at_, end_);
  millis_ += static_cast<int64_t>(head >> 1);
  next_ = Point{std::chrono::milliseconds(millis_), std::nullopt};
  if ((head & 1) != 0) {
    thousandths_ += protozero::decode_zigzag64(protozero::decode_varint(&at_, end_));
    const int64_t whole = thousandths_ / 1000;  // apart, so that large counts stay exact
    next_->value = static_cast<double>(whole) + static_cast<double>(thousandths_ % 1000) / 1000;
  }
  return taken;
}

std::optional<double> Series::Cursor::at(Nanos time) {
  while (next_ && next_->time <= time) take();
  return current_;
}

std::optional<double> peak(const Series& series, Span span) {
  std::optional<double> highest;
  walk(
      {span.begin, span.end + 1ns},
      [&](Span, std::optional<double> value) { highest = std::max(highest, value); }, series);
  return highest;
}

}  // namespace gpuwhy
