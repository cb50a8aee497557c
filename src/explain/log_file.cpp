#include "explain/log_file.h"

#include <algorithm>
#include <array>
#include <memory>

#include "base/strings.h"
#include "explain/pattern.h"

namespace gpuwhy {
namespace {

// Archives and checkpoints would be scanned in vain, and look free of failures.
bool is_packed(std::string_view start) {
  return std::ranges::any_of(
      std::array{"\x28\xb5\x2f\xfd", "\xfd\x37zXZ", "BZh91AY", "PK\x03\x04", "\x04\x22\x4d\x18",
                 "7z\xbc\xaf", "\x1f\x8b\x08", "LPKSHHRH"},
      [&](const char* magic) { return start.starts_with(magic); });
}

}  // namespace

Result<LogReading> read_log(const std::string& path,
                            const std::function<void(std::string_view)>& sink) {
  auto input = InputStream::open(path);
  if (!input) return fail("cannot read " + path + ": " + input.error());
  if (is_packed(input->head())) return LogReading{.is_text = false};
  // On an AMD EPYC, read() takes five times as long to fill a buffer that is not aligned.
  struct alignas(64) Block : std::array<char, 256 << 10> {};
  const auto block = std::make_unique<Block>();
  while (const size_t size = input->read(block->data(), block->size())) sink({block->data(), size});
  if (input->trouble().empty()) return LogReading{};
  return LogReading{"cannot read all of " + path + ": " + input->trouble()};
}

std::optional<int> rank_from_path(const std::string& path) {
  static const Pattern rank(
      R"((?i)rank[-_.]?(\d{1,7})(?:\D[^/]*|/[^/]*)?$|/attempt_\d+/(\d{1,7})/[^/]*$)");
  const auto groups = rank.captures(path);
  return groups ? parse_number<int>(join(*groups, "")) : std::nullopt;
}

}  // namespace gpuwhy
