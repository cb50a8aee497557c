#include "render/csv.h"

#include "base/strings.h"
#include "base/text.h"

namespace gpuwhy {

std::string csv_text(std::string_view raw) {
  std::string text = printable(raw);
  if (const auto first = trim(text).substr(0, 1); !first.empty() && contains("=+-@", first))
    text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

std::string csv_row(const json::array& cells) {
  std::vector<std::string> texts;
  for (const json::value& cell : cells) {
    const std::string number(trim(cell.is_number() ? to_text(cell, JsonLayout::one_line) : ""));
    texts.push_back(cell.is_string()   ? csv_text(cell.get_string())
                    : number == "null" ? ""
                                       : number);
  }
  return join(texts, ",") + "\n";
}

}  // namespace gpuwhy
