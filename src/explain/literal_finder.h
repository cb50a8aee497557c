#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

// Finds any of many phrases, ignoring case, at several GB/s: it looks at every fourth position
// only, since a phrase of nine bytes has one of its first four 6-byte pieces at such a position.
class LiteralFinder {
 public:
  static constexpr size_t shortest = 9;

  explicit LiteralFinder(std::vector<std::string> phrases);

  size_t size_of(size_t phrase) const { return phrases_[phrase].size(); }

  // Calls found(position, phrase) for each occurrence. Positions rise, give or take three.
  template <class Found>
  void find(std::string_view text, const Found& found) const {
    for (size_t at = 0; at + piece <= text.size(); at += stride) {
      while (at + sizeof(uint64_t) + stride <= text.size() &&
             buckets_[hash(load(&text[at]))] == 0) {
        at += stride;
      }
      uint64_t word = 0;
      std::memcpy(&word, &text[at], piece);
      for (uint16_t i = buckets_[hash(word)]; i != 0; i = entries_[i].next) {
        const Entry& entry = entries_[i];
        // Many phrases share a common word; their last byte tells most of them apart.
        const size_t last = at + entry.to_last;
        if (last >= text.size() || (text[last] | 0x20) != entry.last) continue;
        if (at >= entry.offset && matches(text, at - entry.offset, entry.phrase)) {
          found(at - entry.offset, size_t{entry.phrase});
        }
      }
    }
  }

 private:
  static constexpr size_t piece = 6;
  static constexpr size_t stride = 4;
  static constexpr int hash_bits = 16;

  struct Entry {
    uint16_t phrase;
    uint8_t offset;   // of the piece in the phrase
    uint8_t to_last;  // from the piece to the phrase's last byte
    char last;
    uint16_t next;
  };

  static uint64_t load(const char* bytes) {
    uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }
  static uint64_t key(uint64_t word) { return (word | 0x202020202020) << 16; }  // little-endian
  static size_t hash(uint64_t word) { return key(word) * 0x9e3779b97f4a7c15 >> (64 - hash_bits); }
  bool matches(std::string_view text, size_t at, size_t phrase) const;

  std::vector<std::string> phrases_;
  std::vector<Entry> entries_{1};
  std::vector<uint16_t> buckets_ = std::vector<uint16_t>(1 << hash_bits);
};

}  // namespace gpuwhy
