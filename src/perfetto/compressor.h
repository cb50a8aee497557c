#pragma once

#include <memory>
#include <string>
#include <string_view>

struct libdeflate_compressor;

namespace gpuwhy::perfetto {

// Packs whole packets into Perfetto's compressed ones.
class Compressor {
 public:
  enum class Aim : uint8_t { speed, size };
  explicit Compressor(Aim aim);

  // Appends to `out`. `is_detail` marks them as ones that a reader of summaries may pass over.
  void compress(std::string_view packets, bool is_detail, std::string& out);

 private:
  void append_deflated(std::string_view packets, bool is_detail, std::string& out);

  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> deflater_;
  std::string deflated_;
};

}  // namespace gpuwhy::perfetto
