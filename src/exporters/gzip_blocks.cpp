#include "exporters/gzip_blocks.h"

#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>

namespace gpuwhy {

GzipBlocks::GzipBlocks()
    : deflater_(new z_stream{}, [](z_stream* stream) {
        deflateEnd(stream);
        delete stream;
      }) {
  constexpr int raw_window_bits = -15;
  // A small hash table is quicker to slide, and JSON repeats itself.
  constexpr int memory_level = 6;
  if (deflateInit2(deflater_.get(), 1, Z_DEFLATED, raw_window_bits, memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
}

GzipBlocks::GzipBlocks(const GzipBlocks& other) : GzipBlocks() { stream_ = other.stream_; }

void GzipBlocks::compress(std::string_view text, bool is_last) {
  block_ = {libdeflate_crc32(0, text.data(), text.size()), text.size()};
  is_last_ = is_last;
  packed_.clear();
  z_stream& stream = *deflater_;
  deflateReset(&stream);
  std::array<Bytef, 64 << 10> out;
  do {
    const std::string_view part = text.substr(0, 1 << 30);
    text.remove_prefix(part.size());
    stream.next_in = reinterpret_cast<const Bytef*>(part.data());
    stream.avail_in = part.size();
    do {
      stream.next_out = out.data();
      stream.avail_out = out.size();
      deflate(&stream, is_last && text.empty() ? Z_FINISH : Z_SYNC_FLUSH);
      packed_.append(reinterpret_cast<const char*>(out.data()), out.size() - stream.avail_out);
    } while (stream.avail_out == 0);
  } while (!text.empty());
}

std::string_view GzipBlocks::take() {
  if (stream_->size == 0) packed_.insert(0, "\x1f\x8b\x08\0\0\0\0\0\x04\x03", 10);
  stream_->checksum =
      crc32_combine(stream_->checksum, block_.checksum, static_cast<z_off_t>(block_.size));
  stream_->size += block_.size;
  if (!is_last_) return packed_;
  for (const uint64_t word : {uint64_t{stream_->checksum}, stream_->size}) {
    for (int shift = 0; shift < 32; shift += 8) packed_ += static_cast<char>(word >> shift);
  }
  return packed_;
}

}  // namespace gpuwhy
