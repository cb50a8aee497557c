#include "cli/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/units.h"

namespace gpuwhy::cli {

ProgressLine::ProgressLine(std::string activity) : activity_(std::move(activity)) {
  if (isatty(STDERR_FILENO) != 0) thread_ = std::thread([this] { show_until_stopped(); });
}

ProgressLine::~ProgressLine() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  stopped_.notify_one();
  thread_.join();
}

void ProgressLine::show_until_stopped() {
  static const Nanos first_shown = now() + 1s;
  std::unique_lock lock(mutex_);
  size_t width = 0;
  while (!stopped_.wait_for(lock, 200ms, [&] { return is_stopping_; })) {
    if (now() < first_shown) continue;
    const auto done = static_cast<double>(meter.done);
    const auto total = static_cast<double>(meter.total);
    // A pipe has no size.
    const std::string line =
        fmt::format("gpuwhy: {} {}", activity_,
                    total > 0 ? format_share(std::min(done / total, 0.99)) : format_bytes(done));
    width = std::max(width, line.size());
    write_all(STDERR_FILENO, fmt::format("\r{:{}}", line, width));
  }
  if (width > 0) write_all(STDERR_FILENO, fmt::format("\r{:{}}\r", "", width));
}

}  // namespace gpuwhy::cli
