#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

// A line as its program printed it, with what the wrapping said about it.
struct LogLine {
  int64_t number = 0;      // in the file; an escaped or overwritten line may hold several of these
  uint64_t position = 0;   // about where it starts in the file, which orders those too
  std::string text;        // without escapes and colours
  size_t body_offset = 0;  // past the prefixes of launchers and loggers
  std::optional<int> rank;
  std::string process;  // any other label that tells one writer from another
  bool is_warning = false;
  bool may_continue = false;  // the line before may have been broken to fit a width

  std::string_view body() const { return std::string_view(text).substr(body_offset); }
  bool same_writer(const LogLine& other) const {
    return (!rank || !other.rank || rank == other.rank) &&
           (process.empty() || other.process.empty() || process == other.process);
  }
};

// The lines of a stretch of raw log. Blank ones are left out.
std::vector<LogLine> unwrap_lines(std::string_view raw, int64_t first_number, uint64_t position);

bool shows_progress(const LogLine& line);

// Only ASCII and no white space, so that a message matches however it was broken into lines or
// boxed. One space stays between two digits.
void append_squashed(std::string_view text, std::string& out);
constexpr bool survives_squashing(char c) { return c > ' ' && c <= '~'; }

std::string squashed(std::string_view text);

// The bodies of lines, squashed into one text, and where each starts in it.
struct SquashedLines {
  explicit SquashedLines(const std::vector<LogLine>& lines);
  std::string text;
  std::vector<size_t> starts;
};

}  // namespace gpuwhy
