#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace gpuwhy {

// Compresses one gzip stream on several threads. Browsers read only a file's first gzip member, so
// the blocks are joined within one.
class GzipBlocks {
 public:
  GzipBlocks();

  // Another thread's part in the same stream.
  GzipBlocks(const GzipBlocks& other);

  void compress(std::string_view text, bool is_last);

  // The bytes for that text. Called for each block in the stream's order.
  std::string_view take();

 private:
  struct Totals {
    uint32_t checksum = 0;
    uint64_t size = 0;
  };

  std::shared_ptr<z_stream_s> deflater_;
  std::shared_ptr<Totals> stream_ = std::make_shared<Totals>();
  Totals block_;
  bool is_last_ = false;
  std::string packed_;
};

}  // namespace gpuwhy
