#include "base/text.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <iterator>

#include "base/strings.h"

namespace gpuwhy {
namespace {

bool steers_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string shell_word(const std::string& argument) {
  const auto plain = [](char c) {
    return std::isalnum(c & 0xff) || contains("_-+=/.,:@%", {&c, 1});
  };
  if (!argument.empty() && std::ranges::all_of(argument, plain)) return argument;
  std::string quoted = "'";
  for (const char c : argument) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

std::string valid_utf8(std::string_view bytes) {
  if (is_ascii(bytes)) return std::string(bytes);
  // utfcpp throws on a character cut short by the end of the input, so it is never the end.
  std::string text = utf8::replace_invalid(std::string(bytes) + ' ');
  text.pop_back();
  return text;
}

std::string printable(std::string_view bytes) {
  std::string shown;
  for (const char32_t code : utf8::utf8to32(valid_utf8(bytes))) {
    if (code == '\n') {
      shown += "\\n";
    } else if (code == '\t') {
      shown += ' ';
    } else if (steers_terminal(code)) {
      const auto number = static_cast<unsigned>(code);
      shown += code < 0x100 ? fmt::format("\\x{:02x}", number) : fmt::format("\\u{:04x}", number);
    } else {
      utf8::append(code, std::back_inserter(shown));
    }
  }
  return shown;
}

size_t character_width(char32_t code) {
  if (code < 0x80) return 1;
  static const locale_t utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(utf8_locale);
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(previous);
  return width < 0 ? 2 : width;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  for (const char32_t code : utf8::utf8to32(text)) width += character_width(code);
  return width;
}

std::string shorten(std::string_view text, size_t columns) {
  if (display_width(text) <= columns) return std::string(text);
  const std::string ellipsis(std::min<size_t>(columns, 3), '.');
  std::string kept;
  size_t width = ellipsis.size();
  for (const char32_t code : utf8::utf8to32(text)) {
    width += character_width(code);
    if (width > columns) break;
    utf8::append(code, std::back_inserter(kept));
  }
  return kept + ellipsis;
}

std::vector<std::string> wrap(std::string_view text, size_t columns) {
  std::vector<std::string> lines;
  size_t width = 0;
  for (const std::string_view word : split(text, " ")) {
    const size_t word_width = display_width(word);
    if (lines.empty() || width + 1 + word_width > columns) {
      lines.emplace_back(word);
      width = word_width;
    } else {
      lines.back().append(" ").append(word);
      width += 1 + word_width;
    }
  }
  return lines;
}

std::string shell_line(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  std::ranges::transform(arguments, std::back_inserter(words), shell_word);
  return join(words, " ");
}

}  // namespace gpuwhy
