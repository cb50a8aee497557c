#pragma once

#include <string>

#include "perfetto/event.h"

namespace gpuwhy::perfetto {

// Encodes the packets of one sequence. The bytes can be appended to a trace as they are.
// Its ids are random, so that traces can be merged.
class PacketWriter {
 public:
  // Detail has odd sequence ids, by which a reader that wants only summaries passes over it.
  enum class Content : uint8_t { summary, detail };
  explicit PacketWriter(Content content = Content::summary);

  void clocks(Nanos boot_time, Nanos unix_time, Nanos monotonic_time);
  void describe(Track& track);  // gives it an id if it has none
  TrackId add_track(TrackId parent, std::string_view name, std::string_view counter_unit = {});
  void counter(TrackId track, Nanos time, double value);
  void event(const Event& event);

  // The same as a begin and an end, but quicker. `name` must be valid UTF-8.
  void slice(TrackId track, Nanos begin, Nanos end, std::string_view name);

  std::string_view bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }
  void clear() { bytes_.clear(); }
  std::string take() { return std::exchange(bytes_, {}); }

 private:
  template <class Fill>
  void packet(const Fill& fill);

  std::string bytes_;
  uint32_t sequence_;
  TrackId last_track_;
};

}  // namespace gpuwhy::perfetto
