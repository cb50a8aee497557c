#include "render/verdict.h"

#include <fmt/core.h>

#include <csignal>

#include "base/files.h"
#include "base/strings.h"
#include "base/units.h"

namespace gpuwhy {

Result<> save_verdict(const Verdict& verdict, const std::string& folder) {
  return replace_file(folder + "/verdict.json",
                      to_text(verdict_json(verdict), JsonLayout::indented))
      .and_then([&] { return replace_file(folder + "/report.html", verdict_html(verdict)); });
}

std::string signal_name(int signal) {
  constexpr std::array<std::pair<int, const char*>, 16> names{{{SIGHUP, "HUP"},
                                                               {SIGINT, "INT"},
                                                               {SIGQUIT, "QUIT"},
                                                               {SIGILL, "ILL"},
                                                               {SIGTRAP, "TRAP"},
                                                               {SIGABRT, "ABRT"},
                                                               {SIGBUS, "BUS"},
                                                               {SIGFPE, "FPE"},
                                                               {SIGKILL, "KILL"},
                                                               {SIGUSR1, "USR1"},
                                                               {SIGSEGV, "SEGV"},
                                                               {SIGUSR2, "USR2"},
                                                               {SIGPIPE, "PIPE"},
                                                               {SIGALRM, "ALRM"},
                                                               {SIGTERM, "TERM"},
                                                               {SIGXCPU, "XCPU"}}};
  for (const auto& [number, name] : names) {
    if (number == signal) return std::string("SIG") + name;
  }
  return fmt::format("signal {}", signal);
}

std::string describe_ending(const Verdict& verdict) {
  const std::string duration = format_duration(verdict.duration);
  if (verdict.still_running) return "is still running after " + duration;
  if (!verdict.exit) return "was last seen after " + duration + "; the recording has no end";
  if (const auto signal = verdict.exit->signal) {
    return fmt::format("was killed by {} after {}", signal_name(*signal), duration);
  }
  if (verdict.exit->exit_code == 0) return "finished in " + duration;
  return fmt::format("exited with status {} after {}", verdict.exit->exit_code.value_or(-1),
                     duration);
}

std::string describe_host_use(const Verdict& verdict) {
  std::vector<std::string> facts;
  if (verdict.cpu_seconds) {
    facts.push_back("CPU time " +
                    format_duration(from_seconds(std::clamp(*verdict.cpu_seconds, 0.0, 9e9))));
  }
  const auto tree = verdict.peak_tree_rss_bytes;
  if (verdict.exit) {
    const double largest = verdict.exit->peak_rss_bytes;
    facts.push_back("peak RSS " + format_bytes(largest));
    if (tree && *tree > 1.2 * largest)
      facts.back() += " (" + format_bytes(*tree) + " over all processes)";
  } else if (tree) {
    facts.push_back("peak RSS " + format_bytes(*tree));
  }
  return facts.empty() ? "no readings" : join(facts, ", ");
}

std::string describe_device_use(const DeviceSummary& device) {
  const auto joules = device.energy.joules();
  std::string memory =
      device.peak_memory_bytes ? format_bytes(*device.peak_memory_bytes) : "unknown";
  if (device.peak_memory_bytes && device.memory_total_bytes) {
    memory += " of " + format_bytes(*device.memory_total_bytes);
  }
  return fmt::format("busy {}, peak memory {}, energy {}{}",
                     device.busy_percent ? format_share(*device.busy_percent / 100) : "unknown",
                     memory, joules ? format_energy(*joules) : "unknown",
                     device.inferred ? " (inferred)" : "");
}

}  // namespace gpuwhy
