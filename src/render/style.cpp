#include "render/style.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/environment.h"
#include "base/text.h"

namespace gpuwhy {

Style Style::of(int fd) {
  Style style;
  if (isatty(fd) == 0) return style;
  style.colour = environment_variable("NO_COLOR").value_or("").empty() &&
                 environment_variable("TERM") != "dumb";
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) == 0) style.columns = std::max<size_t>(size.ws_col, 80);
  return style;
}

std::string Style::paint(Ink ink, std::string_view text) const {
  if (!colour || ink == Ink::plain || text.empty()) return printable(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), printable(text));
}

std::string Style::paragraph(std::string_view lead, std::string_view text, Ink lead_ink) const {
  const size_t indent = std::min(display_width(printable(lead)), columns / 2);
  std::string lines = paint(lead_ink, lead);
  bool first = true;
  for (const std::string& line : wrap(printable(text), std::min<size_t>(columns, 120) - indent)) {
    if (!std::exchange(first, false)) lines.append("\n").append(indent, ' ');
    lines += line;
  }
  return lines + "\n";
}

}  // namespace gpuwhy
