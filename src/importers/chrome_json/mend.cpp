#include "importers/chrome_json/mend.h"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <optional>

#include "base/json_string.h"

namespace gpuwhy::chrome_json {
namespace {

constexpr size_t npos = std::string_view::npos;

// The key, if `text` starts with one and its colon.
std::optional<std::string_view> leading_key(std::string_view text) {
  constexpr size_t longest_key = 256;
  text = after_space(text);
  const size_t close = text.starts_with('"') ? text.substr(0, longest_key).find('"', 1) : npos;
  if (close == npos || !after_space(text.substr(close + 1)).starts_with(':')) return std::nullopt;
  return text.substr(1, close - 1);
}

enum class Place : uint8_t { key, member, element };

// A quote ends its string only if what follows could follow a string there.
bool can_follow_string(std::string_view rest, Place place) {
  rest = after_space(rest);
  if (rest.empty()) return true;
  if (place == Place::key) return rest[0] == ':';
  if (place == Place::element) return rest[0] == ',' || rest[0] == ']';
  if (rest[0] == ',') return leading_key(rest.substr(1)).has_value();
  const std::string_view next = after_space(rest.substr(1));
  return rest[0] == '}' && (next.empty() || next[0] == ',' || next[0] == '}' || next[0] == ']');
}

// `text` starts with the opening quote. Returns the string's length, with both quotes.
size_t mend_string(std::string_view text, Place place, ByteBuffer& out) {
  size_t close = 0;
  do {
    close = text.find('"', close + 1);
  } while (close != npos && !can_follow_string(text.substr(close + 1), place));
  if (close == npos) return text.size();

  const std::string_view quoted = text.substr(0, close + 1);
  boost::json::error_code error;
  boost::json::parse_options options;
  options.allow_invalid_utf8 = true;
  boost::json::parse(quoted, error, {}, options);
  if (error) {
    // Its writer escaped nothing, so in C:\new\work even \n is two characters.
    append_json_string(out, quoted.substr(1, close - 1));
  } else {
    out.append(quoted);
  }
  return quoted.size();
}

size_t mend_word(std::string_view text, ByteBuffer& out) {
  const std::string_view word = text.substr(0, text.find_first_of(",:{}[]\" \t\r\n", 1));
  const std::string_view bare = word.substr(word[0] == '-' || word[0] == '+' ? 1 : 0);
  const bool is_not_finite =
      std::ranges::any_of(std::array{"inf", "Inf", "nan", "NaN"},
                          [&](const char* one) { return bare.starts_with(one); });
  if (is_not_finite) {
    append_json_string(out, word);
  } else {
    out.append(word);
  }
  return word.size();
}

}  // namespace

Mended mend_value(std::string_view text) {
  ByteBuffer out;
  std::string open;
  Place place = Place::member;
  size_t at = 0;
  while (at < text.size()) {
    const char c = text[at];
    if (c == '"') {
      at += mend_string(text.substr(at), place, out);
    } else if (std::string_view("{}[],: \t\r\n").find(c) == npos) {
      at += mend_word(text.substr(at), out);
    } else {
      out.append(text[at++]);
    }
    if (c == '{' || c == '[') open += c;
    if ((c == '}' || c == ']') && !open.empty()) open.pop_back();
    if (open.empty()) break;
    if (c == ':') place = Place::member;
    if (c == '{' || c == '[' || c == ',') place = open.back() == '{' ? Place::key : Place::element;
  }
  return {std::string(out.bytes()), at};
}

size_t find_next_event(std::string_view text) {
  constexpr std::array<std::string_view, 10> event_keys{"ph", "name", "cat",  "pid", "tid",
                                                        "ts", "dur",  "args", "id",  "bp"};
  for (size_t at = text.find('{', 1); at != npos; at = text.find('{', at + 1)) {
    const size_t before = text.find_last_not_of(" \t\r\n", at - 1);
    if (before != npos && (text[before] == ':' || text[before] == '[')) continue;
    const auto key = leading_key(text.substr(at + 1));
    if (key && std::ranges::find(event_keys, *key) != event_keys.end()) return at;
  }
  return npos;
}

size_t find_end_of_events(std::string_view text) {
  for (size_t at = text.find('}'); at != npos; at = text.find('}', at + 1)) {
    const std::string_view rest = after_space(text.substr(at + 1));
    if (rest.starts_with(']')) return text.size() - rest.size();
  }
  return npos;
}

}  // namespace gpuwhy::chrome_json
