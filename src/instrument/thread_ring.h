#pragma once

#include "instrument/ring_layout.h"

namespace gpuwhy::instrument {

// The slow path of the calling thread's ring: making it, growing it, and dropping when it is full.
class ThreadRing {
 public:
  // True if `count` records can now be pushed, with the name `name_id` known to the ring.
  // Ends may use a reserve that nothing else can, so that a full ring leaves no scope open.
  static bool prepare(uint32_t count, uint32_t name_id, bool is_end);

  static uint64_t ticks();

  // The ring is not mapped in the child.
  static void forget_after_fork();
};

}  // namespace gpuwhy::instrument
