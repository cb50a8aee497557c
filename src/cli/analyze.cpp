#include "analysis/analysis.h"
#include "analysis/compare.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress_line.h"
#include "cli/trace_files.h"
#include "render/analysis.h"

namespace gpuwhy::cli {
namespace {

AnalyzedTraces analyze_with_progress(const std::vector<std::string>& paths, bool with_flames) {
  ProgressLine progress("reading");
  return analyze_paths(paths, with_flames, &progress.meter);
}

int diff(const AnalyzeArguments& arguments) {
  std::array<std::vector<TraceAnalysis>, 2> sides;
  for (size_t i = 0; i < sides.size(); ++i) {
    auto [traces, outcome] = analyze_with_progress({arguments.traces[i]}, false);
    for (const TraceAnalysis& trace : traces) {
      for (const std::string& warning : trace.warnings)
        outcome.warnings.push_back(trace.file + ": " + warning);
    }
    if (!tell_of(outcome)) return exit_failed;
    sides[i] = std::move(traces);
  }
  const Comparison comparison = compare(sides[0], sides[1]);
  return print(arguments.json
                   ? to_text(comparison_json(comparison, arguments.top), JsonLayout::indented)
                   : comparison_text(comparison, arguments.top, Style::of(STDOUT_FILENO)))
             ? exit_done
             : exit_failed;
}

}  // namespace

int analyze(const AnalyzeArguments& arguments) {
  if (arguments.diff) return diff(arguments);
  auto [traces, outcome] = analyze_with_progress(arguments.traces, false);
  const bool read_all = tell_of(outcome);
  if (traces.empty()) return exit_failed;
  const Analysis analysis = conclude_analysis(std::move(traces));
  const bool printed =
      print(arguments.json ? to_text(analysis_json(analysis, arguments.top), JsonLayout::indented)
                           : analysis_text(analysis, arguments.top, Style::of(STDOUT_FILENO)));
  return read_all && printed ? exit_done : exit_failed;
}

}  // namespace gpuwhy::cli
