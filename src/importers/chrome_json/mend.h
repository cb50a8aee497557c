#pragma once

#include <string>
#include <string_view>

// Kineto writes its JSON by hand, and escapes little.
namespace gpuwhy::chrome_json {

struct Mended {
  std::string text;
  size_t consumed = 0;
};

// Rewrites the value at the start of `text`: escapes stray quotes, backslashes and control
// characters, and quotes inf and nan. What comes out may still be broken.
Mended mend_value(std::string_view text);

// Where the next event after the first byte seems to start, or npos.
size_t find_next_event(std::string_view text);

// Where the array of events seems to end, or npos.
size_t find_end_of_events(std::string_view text);

inline std::string_view after_space(std::string_view text) {
  size_t size = 0;
  while (size < text.size() &&
         (text[size] == ' ' || text[size] == '\n' || text[size] == '\r' || text[size] == '\t'))
    ++size;
  return text.substr(size);
}

}  // namespace gpuwhy::chrome_json
