#include "backends/host/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace gpuwhy {
namespace {

// A record is "priority,sequence,microseconds,flags;text".
Nanos logged_time(std::string_view record) {
  const auto fields = split(record.substr(0, record.find(';')), ",");
  if (fields.size() < 3) return 0ns;
  return std::chrono::microseconds(parse_number<int64_t>(fields[2].substr(0, 15)).value_or(0));
}

}  // namespace

KernelLog::KernelLog(const std::string& path)
    : file_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {}

std::vector<KernelLog::Entry> KernelLog::read_new() {
  std::vector<Entry> entries;
  const Nanos start = now();
  std::array<char, 8192> block;
  while (file_ && now() < start + 200ms) {
    const ssize_t size = read(file_.get(), block.data(), block.size());
    if (size < 0 && errno == EPIPE) continue;  // the kernel overwrote records that we had not read
    if (size <= 0) {
      reading_history_ = false;
      break;
    }
    const std::string text = unfinished_line_.append(block.data(), size);
    const size_t whole = text.rfind('\n') + 1;
    unfinished_line_ = text.substr(whole, block.size());
    for (const std::string_view record : split({text.data(), whole}, "\n")) {
      if (auto xid = parse_xid_line(record)) {
        // The log's clock drifts from ours, so it only dates the history.
        const Nanos time = reading_history_ ? std::min(logged_time(record), start - 1s) : start;
        entries.push_back({std::move(*xid), time});
      }
    }
  }
  return entries;
}

}  // namespace gpuwhy
