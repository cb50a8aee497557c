#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/varint.hpp>

#include "base/byte_buffer.h"

namespace gpuwhy::proto {

using protozero::pbf_reader;

// Matching on the wire type too keeps a damaged field from being read as another kind.
constexpr uint32_t varint(uint32_t field) { return field << 3; }
constexpr uint32_t fixed64(uint32_t field) { return field << 3 | 1; }
constexpr uint32_t bytes(uint32_t field) { return field << 3 | 2; }

inline pbf_reader reader(std::string_view message) { return {message.data(), message.size()}; }

inline std::string_view take_view(pbf_reader& message) {
  const auto view = message.get_view();
  return {view.data(), view.size()};
}

// For millions of short messages, each of which protozero's writer would have to move.
class Writer : public ByteBuffer {
 public:
  void add_varint(uint32_t field, uint64_t value) { put(varint(field), value); }

  void add_fixed64(uint32_t field, uint64_t bits) {
    char* out = put_varint(room(16), fixed64(field));
    std::memcpy(out, &bits, sizeof bits);
    keep(out + sizeof bits);
  }

  void add_bytes(uint32_t field, std::string_view content) {
    put(proto::bytes(field), content.size());
    append(content);
  }

  // `fill` writes the message's fields.
  template <class Fill>
  void add_message(uint32_t field, const Fill& fill) {
    put(proto::bytes(field), 0);
    const size_t start = size();
    fill();
    const size_t length = size() - start;
    if (length >= 128) [[unlikely]] {
      const size_t extra = protozero::length_of_varint(length) - 1;
      keep(room(extra) + extra);
      std::memmove(data() + start + extra, data() + start, length);
    }
    put_varint(data() + start - 1, length);
  }

 private:
  static char* put_varint(char* out, uint64_t value) {
    return out + protozero::add_varint_to_buffer(out, value);
  }
  [[gnu::always_inline]] void put(uint32_t key, uint64_t value) {
    keep(put_varint(put_varint(room(16), key), value));
  }
};

}  // namespace gpuwhy::proto
