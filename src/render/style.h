#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

// The values are ANSI's.
enum class Ink : uint8_t {
  plain = 0,
  bold = 1,
  faint = 2,
  red = 31,
  green = 32,
  yellow = 33,
  blue = 34,
  magenta = 35,
  cyan = 36
};

// How to write for one terminal, pipe or file.
struct Style {
  bool colour = false;
  size_t columns = 80;

  // Colour only on a terminal, and never under NO_COLOR or TERM=dumb.
  static Style of(int fd);

  // Makes `text` printable, then colours it.
  std::string paint(Ink ink, std::string_view text) const;

  // `text` after `lead`, wrapped under itself, with a final newline.
  std::string paragraph(std::string_view lead, std::string_view text,
                        Ink lead_ink = Ink::plain) const;
};

}  // namespace gpuwhy
