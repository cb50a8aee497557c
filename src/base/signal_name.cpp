#include "base/signal_name.h"

#include <csignal>

namespace gpuwhy {

// sigabbrev_np needs glibc 2.32.
std::string signal_name(int signal) {
  // clang-format off
  for (const auto& [number, name] : {
      std::pair<int, const char*>{SIGHUP, "HUP"}, {SIGINT, "INT"}, {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},
      {SIGTRAP, "TRAP"}, {SIGABRT, "ABRT"}, {SIGBUS, "BUS"}, {SIGFPE, "FPE"}, {SIGKILL, "KILL"},
      {SIGUSR1, "USR1"}, {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"}, {SIGPIPE, "PIPE"}, {SIGALRM, "ALRM"},
      {SIGTERM, "TERM"}, {SIGXCPU, "XCPU"}}) {
    if (number == signal) return std::string("SIG") + name;
  }
  // clang-format on
  return "signal " + std::to_string(signal);
}

}  // namespace gpuwhy
