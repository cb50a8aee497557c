#include "model/xid_line.h"

#include <algorithm>

#include "base/strings.h"

namespace gpuwhy {

std::optional<XidLine> parse_xid_line(std::string_view line) {
  constexpr std::string_view opening = "NVRM: Xid (";
  const size_t start = line.find(opening);
  if (start == std::string_view::npos) return std::nullopt;
  line = line.substr(start + opening.size(), 80);
  if (line.starts_with("PCI:")) line.remove_prefix(4);
  const size_t close = line.find("): ");
  if (close == std::string_view::npos) return std::nullopt;

  const std::string_view rest = line.substr(close + 3);
  const auto code = parse_number<int>(rest.substr(0, rest.find_first_not_of("0123456789")));
  // Under MIG the instance follows the address.
  std::string address(line.substr(0, std::min(close, line.find_first_of(" ."))));
  if (!code || address.find_first_not_of("0123456789abcdefABCDEF:") != std::string::npos) {
    return std::nullopt;
  }
  address = lower_case(address);
  return XidLine{address + ".0", *code};
}

}  // namespace gpuwhy
