#pragma once

#include <string>

#include "perfetto/event.h"

namespace gpuwhy::perfetto {

// Encodes the packets of one sequence. The bytes can be appended to a trace as they are.
class PacketWriter {
 public:
  // Track ids start from `seed`, which must differ between traces that may be merged.
  explicit PacketWriter(uint64_t seed);

  void clocks(Nanos boot_time, Nanos unix_time, Nanos monotonic_time);
  TrackId add_track(TrackId parent, std::string_view name, std::string_view counter_unit = {});
  void counter(TrackId track, Nanos time, double value);
  void event(const Event& event);

  std::string take() { return std::exchange(bytes_, {}); }

 private:
  template <class Fill>
  void packet(const Fill& fill);

  std::string bytes_;
  uint32_t sequence_;
  TrackId last_track_;
};

}  // namespace gpuwhy::perfetto
