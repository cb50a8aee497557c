#include "exporters/time_window.h"

#include "model/decimal_time.h"

namespace gpuwhy {

std::optional<Moment> parse_moment(std::string_view text) {
  struct Unit {
    std::string_view name;
    int digits;
    int factor = 1;
  };
  const bool is_unix_time = text.starts_with('@');
  text.remove_prefix(is_unix_time ? 1 : 0);
  const size_t unit_at = std::min(text.find_first_not_of("0123456789."), text.size());
  for (const Unit& unit : {Unit{"", 12},
                           {"s", 12},
                           {"ms", 9},
                           {"us", 6},
                           {"ns", 3},
                           {"m", 12, 60},
                           {"min", 12, 60},
                           {"h", 12, 3600}}) {
    if (text.substr(unit_at) != unit.name) continue;
    const auto picos = parse_picos(text.substr(0, unit_at), unit.digits);
    if (const auto time = picos ? to_nanos(*picos * unit.factor) : std::nullopt)
      return Moment{*time, is_unix_time};
  }
  return std::nullopt;
}

}  // namespace gpuwhy
