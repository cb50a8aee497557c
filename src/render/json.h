#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string>
#include <vector>

namespace gpuwhy {

namespace json = boost::json;

inline constexpr int json_schema = 1;

enum class JsonLayout : uint8_t { indented, one_line };

// Ends with a newline. Numbers are written as people write them, where Boost would give 6.2945E2.
std::string to_text(const json::value& value, JsonLayout layout);

// What is not known is null.
json::value json_text(std::string_view text);
json::value json_number(std::optional<double> number);
json::value json_texts(const std::vector<std::string>& texts);

template <class Items, class Convert>
json::array json_array(const Items& items, const Convert& convert) {
  json::array array;
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace gpuwhy
