#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/clock.h"
#include "gpuwhy/detail/ring.h"

namespace gpuwhy::instrument {

// What a process's threads share. It is never destroyed, since they may outlive `exit`.
struct ProcessState {
  std::mutex mutex;
  std::string socket_name;
  uint64_t incarnation = now().count();
  uint32_t sessions = 0;
  uint32_t writers = 0;
  std::string names;  // each ring gets a copy
  std::map<std::string, detail::Name, std::less<>> interned;

  static ProcessState& get();
};

}  // namespace gpuwhy::instrument
