#pragma once

#include <unistd.h>

#include <thread>

#include "base/environment.h"
#include "cli/commands.h"

namespace gpuwhy::cli {

// Calls show(is_first) once, or under --watch at each interval, and returns its last exit status.
template <class Show>
int watch(const StatusArguments& arguments, const Show& show) {
  Nanos next = now();
  for (int64_t shown = 1;; ++shown) {
    const ExitStatus status = show(shown == 1);
    if (status == exit_failed || !arguments.watch || shown == arguments.count) return status;
    if (shown == 1) next = now();
    next = std::max(next + arguments.sampling.interval, now());
    std::this_thread::sleep_for(next - now());
  }
}

inline std::string screen_separator(const StatusArguments& arguments, bool is_first) {
  if (arguments.watch && isatty(STDOUT_FILENO) != 0 && environment_variable("TERM") != "dumb")
    return "\x1b[H\x1b[J";
  return is_first ? "" : "\n";
}

}  // namespace gpuwhy::cli
