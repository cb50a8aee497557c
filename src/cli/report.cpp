#include <filesystem>

#include "cli/commands.h"
#include "cli/judge_run.h"
#include "cli/output.h"
#include "record/format.h"
#include "record/loader.h"
#include "record/run_folder.h"
#include "render/verdict.h"

namespace gpuwhy::cli {
namespace {

bool report_one(const std::filesystem::path& recording, bool as_json, bool alone) {
  const auto run = load_recording(recording);
  if (!run) {
    complain(run.error());
    return false;
  }
  // A recording under another name is not in a folder of its own, whose files are ours to replace.
  const bool has_folder = recording.filename() == format::file_name;
  const std::string folder = recording.has_parent_path() ? recording.parent_path() : ".";
  const Verdict verdict = judge_run(*run, has_folder ? folder : "");
  if (has_folder) {
    // Someone else's run can still be read.
    if (const auto saved = save_verdict(*run, verdict, folder); !saved)
      complain("warning: " + saved.error());
  }
  if (as_json) {
    return print(
        to_text(verdict_json(verdict), alone ? JsonLayout::indented : JsonLayout::one_line));
  }
  return print(
      verdict_text(verdict, has_folder ? folder : recording.string(), Style::of(STDOUT_FILENO)) +
      (alone ? "" : "\n"));
}

}  // namespace

int report(const ReportArguments& arguments) {
  bool all_done = true;
  std::vector<std::string> recordings;
  for (const std::string& path : arguments.runs) {
    if (const auto found = find_recordings(path)) {
      recordings.insert(recordings.end(), found->begin(), found->end());
    } else {
      complain(found.error());
      all_done = false;
    }
  }
  for (const std::string& recording : recordings) {
    all_done &= report_one(recording, arguments.json, recordings.size() == 1);
  }
  return all_done ? exit_done : exit_failed;
}

}  // namespace gpuwhy::cli
