#include "explain/literal_finder.h"

#include <strings.h>

#include <bit>
#include <stdexcept>

namespace gpuwhy {

static_assert(std::endian::native == std::endian::little);

LiteralFinder::LiteralFinder(std::vector<std::string> phrases) : phrases_(std::move(phrases)) {
  for (size_t phrase = 0; phrase < phrases_.size(); ++phrase) {
    if (phrases_[phrase].size() < shortest)
      throw std::logic_error("too short: " + phrases_[phrase]);
    const std::string& text = phrases_[phrase];
    for (size_t offset = 0; offset < stride; ++offset) {
      uint64_t word = 0;
      std::memcpy(&word, &text[offset], piece);
      uint16_t& head = buckets_[hash(word)];
      entries_.push_back({static_cast<uint16_t>(phrase), static_cast<uint8_t>(offset),
                          static_cast<uint8_t>(text.size() - 1 - offset),
                          static_cast<char>(text.back() | 0x20), head});
      head = entries_.size() - 1;
    }
  }
}

bool LiteralFinder::matches(std::string_view text, size_t at, size_t phrase) const {
  const std::string& wanted = phrases_[phrase];
  return text.size() - at >= wanted.size() &&
         strncasecmp(&text[at], wanted.data(), wanted.size()) == 0;
}

}  // namespace gpuwhy
