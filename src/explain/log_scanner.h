#pragma once

#include <string>
#include <string_view>

#include "explain/log_history.h"

namespace gpuwhy {

// Reads one log, in pieces of any size, in linear time and bounded memory. It passes over the raw
// bytes looking for anchors, and unwraps only the lines around them.
class LogScanner {
 public:
  void feed(std::string_view bytes);

  // What stands so far. More may be fed afterwards; unless `is_over`, an unfinished last line
  // waits.
  std::vector<Sighting> standing(bool is_over);

  // Takes the last line of another stream of the same job as having come after all fed so far.
  // True if what stands may have changed.
  bool hear_from(const LogScanner& other);

 private:
  void scan(size_t until, size_t visible);
  void examine(size_t begin, size_t end);

  std::string buffer_;  // from a little before `scanned_`
  size_t scanned_ = 0;
  uint64_t buffer_offset_ = 0;
  size_t counted_ = 0;  // the lines are counted up to here
  int64_t line_at_counted_ = 1;
  LogHistory history_;
};

}  // namespace gpuwhy
