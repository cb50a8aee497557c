#include "explain/log_scanner.h"

#include <algorithm>
#include <cstring>

#include "explain/literal_finder.h"

namespace gpuwhy {
namespace {

// How far a message and its traceback may lie from an anchor.
constexpr size_t reach_bytes = 16 << 10;
constexpr size_t batch_bytes = 256 << 10;

const LiteralFinder& anchor_finder() {
  static const LiteralFinder finder(anchors());
  return finder;
}

int64_t count_lines(std::string_view text) {
  // In blocks of a fixed size, which the compiler turns into vector instructions.
  constexpr size_t block = 128;
  int64_t count = 0;
  for (; text.size() >= block; text.remove_prefix(block)) {
    unsigned char in_block = 0;
    for (size_t i = 0; i < block; ++i) in_block += text[i] == '\n' ? 1 : 0;
    count += in_block;
  }
  return count + std::ranges::count(text, '\n');
}

// The start of the line `lines` above the one that holds `at`, or as far back as may be reached.
size_t back_from(std::string_view text, size_t at, int lines) {
  const size_t limit = at - std::min(at, reach_bytes);
  std::optional<size_t> start;
  for (int i = 0; i <= lines; ++i) {
    const void* found = memrchr(text.data() + limit, '\n', at - limit);
    if (found == nullptr) return limit > 0 && start ? *start : limit;
    at = static_cast<const char*>(found) - text.data();
    start = at + 1;
  }
  return start.value_or(limit);
}

size_t on_from(std::string_view text, size_t at, int lines) {
  text = text.substr(0, at + reach_bytes);
  for (int i = 0; i <= lines && at < text.size(); ++i)
    at = std::min(text.find('\n', at), text.size() - 1) + 1;
  return at;
}

}  // namespace

void LogScanner::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, batch_bytes);
    bytes.remove_prefix(piece.size());
    buffer_ += piece;
    if (buffer_.size() - scanned_ < batch_bytes) continue;
    scan(buffer_.size() - reach_bytes, buffer_.size());
    scanned_ = buffer_.size() - reach_bytes;

    const size_t dropped = scanned_ - reach_bytes;
    examine(dropped, dropped);
    buffer_.erase(0, dropped);
    buffer_offset_ += dropped;
    scanned_ -= dropped;
    counted_ = 0;
  }
}

std::vector<Sighting> LogScanner::standing(bool is_over) {
  const size_t visible = is_over ? buffer_.size() : std::max(buffer_.rfind('\n') + 1, scanned_);
  scan(visible, visible);
  scanned_ = std::max(scanned_, visible - std::min(visible, reach_bytes));
  // The end shows whether the run went on, and may be a message with no anchor.
  if (is_over || !history_.empty()) examine(back_from(buffer_, visible, 12), visible);
  return history_.standing();
}

bool LogScanner::hear_from(const LogScanner& other) {
  const std::string_view text = other.buffer_;
  if (history_.empty() || text.empty()) return false;
  auto lines = unwrap_lines(text.substr(back_from(text, text.size() - 1, 0)), 1, 0);
  if (lines.empty()) return false;
  lines.back().position = buffer_offset_ + buffer_.size();
  return history_.add_elsewhere(lines.back());
}

// Looks for anchors that start before `until`, in the bytes before `visible`.
void LogScanner::scan(size_t until, size_t visible) {
  constexpr size_t longest_anchor = 64;
  const std::string_view text(buffer_.data(), visible);
  size_t begin = 0;
  size_t end = 0;
  size_t line_end = 0;
  anchor_finder().find(text.substr(scanned_, until - scanned_ + longest_anchor),
                       [&](size_t offset, size_t) {
                         const size_t at = scanned_ + offset;
                         if (at < line_end || at >= until) return;
                         line_end = std::min(on_from(text, at, 0), at + reach_bytes / 2);
                         if (at > end) {
                           const size_t start = back_from(text, at, 120);
                           if (start > end || end == 0) {
                             examine(begin, end);
                             begin = start;
                           }
                         }
                         end = on_from(text, at, 40);
                       });
  examine(begin, end);
}

void LogScanner::examine(size_t begin, size_t end) {
  const std::string_view text = buffer_;
  line_at_counted_ += begin >= counted_ ? count_lines(text.substr(counted_, begin - counted_))
                                        : -count_lines(text.substr(begin, counted_ - begin));
  counted_ = begin;
  if (end > begin) {
    history_.add(
        unwrap_lines(text.substr(begin, end - begin), line_at_counted_, buffer_offset_ + begin));
  }
}

}  // namespace gpuwhy
