#include "explain/log_file.h"

#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>

#include "base/strings.h"
#include "explain/pattern.h"

namespace gpuwhy {
namespace {

using Sink = std::function<void(std::string_view)>;

// Archives and checkpoints would be scanned in vain, and look free of failures.
bool is_packed(std::string_view start) {
  return std::ranges::any_of(
      std::array{"\x28\xb5\x2f\xfd", "\xfd\x37zXZ", "BZh91AY", "PK\x03\x04", "\x04\x22\x4d\x18",
                 "7z\xbc\xaf", "\x1f\x8b\x08", "LPKSHHRH"},
      [&](const char* magic) { return start.starts_with(magic); });
}

// What PowerShell's > writes.
class Utf16Decoder {
 public:
  static bool is_marked(std::string_view start) {
    return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
  }

  bool works() const { return reinterpret_cast<intptr_t>(converter_) != -1; }
  ~Utf16Decoder() {
    if (works()) iconv_close(converter_);
  }

  void decode(std::string_view bytes, const Sink& sink) {
    pending_ += bytes;
    std::string text(2 * pending_.size(), '\0');
    char* in = pending_.data();
    char* out = text.data();
    size_t in_left = pending_.size();
    size_t out_left = text.size();
    while (iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
           errno == EILSEQ) {
      in += 2;
      in_left -= 2;
    }
    pending_.erase(0, pending_.size() - in_left);
    sink({text.data(), text.size() - out_left});
  }

 private:
  iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
  std::string pending_;
};

}  // namespace

Result<LogReading> read_log(const std::string& path, const Sink& sink) {
  const int fd =
      path == standard_input ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return fail_with_errno("cannot read " + path);
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(fd, "rb"), gzclose);
  gzbuffer(file.get(), 64 << 10);
  std::optional<Utf16Decoder> utf16;
  std::string block(256 << 10, '\0');
  int size = 0;
  for (bool first = true; (size = gzread(file.get(), block.data(), block.size())) > 0;
       first = false) {
    const std::string_view bytes(block.data(), size);
    if (first && is_packed(bytes)) return LogReading{.is_text = false};
    if (first && Utf16Decoder::is_marked(bytes) && !utf16.emplace().works()) {
      return fail("cannot read " + path + ": it is UTF-16, and iconv cannot convert that here");
    }
    if (utf16) {
      utf16->decode(bytes, sink);
    } else {
      sink(bytes);
    }
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO) return fail_with_errno("cannot read " + path);
  if (status == Z_OK) return LogReading{};
  return LogReading{"cannot read all of " + path + ": its gzip data is " +
                    (status == Z_BUF_ERROR ? "cut short" : "damaged")};
}

Result<std::vector<std::string>> logs_under(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> paths;
  try {
    for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
      const bool hidden = entry->path().filename().string().starts_with('.');
      if (hidden) entry.disable_recursion_pending();
      // A broken link is listed, so that its error is shown.
      std::error_code ignored;
      if (!hidden && (entry->is_regular_file(ignored) || !entry->exists(ignored)))
        paths.push_back(entry->path());
    }
  } catch (const fs::filesystem_error& error) {
    return fail("cannot read all of " + folder + ": " + error.code().message());
  }
  std::ranges::sort(
      paths, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return paths;
}

std::optional<int> rank_from_path(const std::string& path) {
  static const Pattern rank(
      R"((?i)rank[-_.]?(\d{1,7})(?:\D[^/]*|/[^/]*)?$|/attempt_\d+/(\d{1,7})/[^/]*$)");
  const auto groups = rank.captures(path);
  return groups ? parse_number<int>(join(*groups, "")) : std::nullopt;
}

}  // namespace gpuwhy
