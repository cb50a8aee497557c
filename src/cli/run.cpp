#include <unistd.h>

#include "cli/commands.h"
#include "record/supervisor.h"
#include "render/verdict.h"

namespace gpuwhy::cli {

int run(const RunArguments& arguments) {
  const auto conclude = [style = Style::of(STDERR_FILENO)](const Run& run,
                                                           const std::string& folder) {
    const Verdict verdict = judge(run);
    const Result<> saved = folder.empty() ? Result<>() : save_verdict(verdict, folder);
    return Conclusion{verdict_text(verdict, folder, style), saved ? "" : saved.error()};
  };
  supervise({.command = arguments.command,
             .parent_folder = arguments.output,
             .interval = arguments.sampling.interval,
             .sampler = {.roots = arguments.sampling.roots, .read_commands = false},
             .conclude = conclude},
            !arguments.direct_output);
}

}  // namespace gpuwhy::cli
