#pragma once

#include <optional>
#include <string>
#include <vector>

#include "explain/log_scanner.h"
#include "model/run.h"
#include "record/output_tap.h"

namespace gpuwhy {

struct NamedTap {
  OutputTap* tap;
  std::string name;
};

// Scans the job's output in the recorder. Of all that it sees, it keeps only the evidence lines.
class OutputWatch {
 public:
  explicit OutputWatch(const std::vector<NamedTap>& taps);

  void drain();

  // A whole text that did not come through a tap.
  void add_text(const std::string& name, std::string_view text);

  // The lines that now best explain a failure, if they have changed. They may change to none.
  std::optional<OutputExcerpt> news(bool is_over);

  const OutputExcerpt& latest() const { return latest_; }
  uint64_t unscanned_bytes() const { return unscanned_bytes_; }

 private:
  struct Stream {
    NamedTap source;
    LogScanner scanner;
    std::vector<Sighting> standing;
    bool has_new_bytes = false;
    bool has_heard_progress = false;
  };

  void share_progress();

  std::vector<Stream> streams_;
  OutputExcerpt latest_;
  OutputExcerpt told_;
  int times_told_ = 0;
  uint64_t unscanned_bytes_ = 0;
};

}  // namespace gpuwhy
