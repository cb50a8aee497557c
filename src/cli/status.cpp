#include "render/status.h"

#include <thread>

#include "base/environment.h"
#include "base/secrets.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "sampler/probe.h"

namespace gpuwhy::cli {
namespace {

std::string render(const Snapshot& snapshot, const StatusArguments& arguments, bool is_first) {
  if (arguments.json) {
    return to_text(status_json(snapshot, gpu_and_job_variables()),
                   arguments.watch ? JsonLayout::one_line : JsonLayout::indented);
  }
  if (arguments.csv) {
    for (const DriverInfo& driver : snapshot.drivers) {
      if (is_first && !driver.problem.empty()) complain(driver.problem);  // CSV has no place for it
    }
    return (is_first ? status_csv_header() : "") + status_csv_rows(snapshot);
  }
  const Style style = Style::of(STDOUT_FILENO);
  const bool redraws =
      arguments.watch && isatty(STDOUT_FILENO) != 0 && environment_variable("TERM") != "dumb";
  const char* separator = is_first ? "" : "\n";
  return (redraws ? "\x1b[H\x1b[J" : separator) + status_text(snapshot, style);
}

}  // namespace

int status(const StatusArguments& arguments) {
  if (arguments.list_metrics) return print(catalog_markdown()) ? exit_done : exit_failed;
  Probe probe({.roots = arguments.sampling.roots,
               .describe_command = masked_command,
               .hang_after = arguments.timeout * 4 / 5});
  const Nanos interval = arguments.sampling.interval;
  Snapshot snapshot = probe.sample(Depth::settled, arguments.timeout);
  Nanos next = now();
  for (int64_t shown = 1;; ++shown) {
    if (!print(render(snapshot, arguments, shown == 1))) return exit_failed;
    if (!arguments.watch || shown == arguments.count) break;
    next = std::max(next + interval, now());
    std::this_thread::sleep_for(next - now());
    snapshot = probe.sample(Depth::routine, patience_for(interval));
  }
  return has_fault(snapshot) ? exit_faulty_device : exit_done;
}

}  // namespace gpuwhy::cli
