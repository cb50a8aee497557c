#pragma once

#include <vector>

#include "explain/sighting.h"

namespace gpuwhy {

// The messages of one log that still stand: those that the run did not visibly get past.
// Its size is bounded, whatever the log's.
class LogHistory {
 public:
  // Stretches come in order, and may overlap.
  void add(const std::vector<LogLine>& lines);

  // What the same job printed on another stream, when this one had reached `line.position`.
  // True if it shows progress.
  bool add_elsewhere(const LogLine& line);

  bool empty() const { return entries_.empty(); }

  // In the log's order.
  std::vector<Sighting> standing() const;

 private:
  // A message, and what its writer printed afterwards.
  struct Entry {
    Sighting sighting;
    uint64_t followed_until = 0;
    int lines_after = 0;
    int progress_after = 0;
    bool progress_far_after = false;
    int progress_elsewhere = 0;  // the part of progress_after that was on another stream
    bool was_retried = false;
    bool is_chained = false;        // later exceptions were raised while handling it
    bool failed_otherwise = false;  // an unrelated exception followed

    void follow(const std::vector<LogLine>& lines);
    void follow_elsewhere(const std::vector<LogLine>& progress);
    bool was_survived() const;
    bool was_outlived() const;
    bool gives_way_to(const Sighting& repeat) const;
  };

  bool repeats_an_xid(const LogLine& line) const;
  bool is_news(const Form& form, const LogLine& line) const;
  void insert(Sighting sighting, const std::vector<LogLine>& lines);

  std::vector<Entry> entries_;
  std::vector<LogLine> progress_elsewhere_;  // the latest; a message may be seen again after them
};

}  // namespace gpuwhy
