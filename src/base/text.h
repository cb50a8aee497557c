#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

inline bool is_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) { return (c & 0x80) == 0; });
}

// Invalid bytes become U+FFFD.
std::string valid_utf8(std::string_view bytes);

// Valid UTF-8 that cannot steer a terminal: control and bidirectional characters are spelled out.
std::string printable(std::string_view bytes);

inline std::string warning_line(std::string_view text) {
  return "gpuwhy: warning: " + printable(text) + "\n";
}

// These measure printable text in terminal columns.
size_t character_width(char32_t code);
size_t display_width(std::string_view text);
std::string shorten(std::string_view text, size_t columns);
std::vector<std::string> wrap(std::string_view text, size_t columns);

// Arguments as they would be typed in a shell.
std::string shell_line(const std::vector<std::string>& arguments);

}  // namespace gpuwhy
