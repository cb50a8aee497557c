#include "cli/judge_run.h"

#include "analysis/analysis.h"
#include "base/files.h"
#include "cli/trace_files.h"
#include "model/recording_names.h"
#include "record/detail.h"
#include "render/html/pages.h"
#include "render/verdict.h"

namespace gpuwhy::cli {

Verdict judge_run(const Run& run, const std::string& folder) {
  Verdict verdict = judge(run);
  const std::string profiles = folder + "/" + format::profiles_folder;
  if (folder.empty() || list_folder(profiles).empty()) return verdict;
  auto [traces, outcome] = analyze_paths({profiles}, true, nullptr);
  for (const auto* lines : {&outcome.errors, &outcome.warnings}) {
    for (const std::string& line : *lines) verdict.notes.push_back("Profiles: " + line + ".");
  }
  for (const TraceAnalysis& trace : traces) {
    if (trace.skipped_events > 0)
      verdict.notes.push_back(trace.file + ": " + trace.warnings.front());
  }
  if (!traces.empty())
    verdict.profiles = std::make_shared<Analysis>(conclude_analysis(std::move(traces)));
  return verdict;
}

Result<> save_verdict(const Run& run, const Verdict& verdict, const std::string& folder) {
  return replace_file(folder + "/verdict.json",
                      to_text(verdict_json(verdict), JsonLayout::indented))
      .and_then([&] {
        StepChoice choice;
        if (const auto steppers = find_steppers(run); verdict.steps && !steppers.empty())
          choice = {steppers[0].identity().pid, verdict.steps->median.value_or(0ns),
                    verdict.steps->warm_up_count};
        const RunDetail detail = read_detail(folder + "/" + format::file_name, run, choice);
        return replace_file(folder + "/report.html", html::run_page(run, verdict, detail));
      });
}

}  // namespace gpuwhy::cli
