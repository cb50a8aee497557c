#include "serve/exposition.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"

namespace gpuwhy::serve {

Labels Labels::with(std::string_view name, std::string_view value) const {
  constexpr size_t longest_value = 256;
  Labels more = *this;
  if (value.empty()) return more;
  more.text_.append(text_.empty() ? "" : ",").append(name).append("=\"");
  for (const char c : valid_utf8(value.substr(0, longest_value))) {
    if (c == '\\' || c == '"' || c == '\n') more.text_ += '\\';
    more.text_ += c == '\n' ? 'n' : c;
  }
  more.text_ += '"';
  return more;
}

void Exposition::add(const std::string& name, Type type, std::string_view help,
                     const Labels& labels, std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return;
  std::string& family = families_[name];
  if (family.empty())
    family = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                         type == Type::counter ? "counter" : "gauge");
  family += labels.text().empty() ? name : name + "{" + labels.text() + "}";
  family += fmt::format(" {}\n", *value);
}

std::string Exposition::text() const {
  std::string text;
  for (const auto& [name, family] : families_) text += family;
  return text;
}

}  // namespace gpuwhy::serve
