#include "explain/explain.h"

#include <filesystem>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "explain/log_file.h"
#include "explain/log_scanner.h"
#include "record/format.h"
#include "render/failure.h"

namespace gpuwhy::cli {
namespace {

class Explainer {
 public:
  void add(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_directory(path, ignored)) {
      if (!add_file(path)) refuse(path + " is not a text or gzip file: unpack it first");
      return;
    }
    const auto files = files_under(path);
    if (!files) return refuse(files.error());
    const auto packed =
        std::ranges::count_if(*files, [this](const auto& file) { return !add_file(file); });
    if (packed == std::ssize(*files)) return refuse("there is no log in " + path);
    if (packed > 0)
      complain("warning: " + std::to_string(packed) + " archives in " + path + " were not read");
  }

  int finish(bool as_json) const {
    const Failure failure = root_.failure();
    // What could not be read may hold the failure.
    if (!read_all_ && failure.kind == FailureKind::none) return exit_failed;
    if (!recording_.empty())
      complain("explain reads only logs: also try gpuwhy report " + recording_);
    json::object document{{"schema", json_schema}};
    for (const auto& member : failure_json(failure)) document.insert(member);
    const bool printed = print(as_json ? to_text(document, JsonLayout::indented)
                                       : failure_text(failure, Style::of(STDOUT_FILENO)));
    return printed && read_all_ ? exit_done : exit_failed;
  }

 private:
  void refuse(const std::string& why) {
    complain(why);
    read_all_ = false;
  }

  // False if it is an archive.
  bool add_file(const std::string& path) {
    if (path.ends_with(format::file_name)) recording_ = path;
    LogScanner scanner;
    const auto reading = read_log(path, [&](std::string_view bytes) { scanner.feed(bytes); });
    if (!reading || !reading->warning.empty()) refuse(reading ? reading->warning : reading.error());
    root_.add_log(path == standard_input ? "standard input" : path, rank_from_path(path),
                  scanner.standing(true));
    return !reading || reading->is_text;
  }

  RootCause root_;
  bool read_all_ = true;
  std::string recording_;  // the last that was among the files
};

}  // namespace

int explain(const ExplainArguments& arguments) {
  if (arguments.logs.empty() && isatty(STDIN_FILENO) != 0)
    complain("paste the log, then press Ctrl-D");
  Explainer explainer;
  if (arguments.logs.empty()) explainer.add(std::string(standard_input));
  for (const std::string& path : arguments.logs) explainer.add(path);
  return explainer.finish(arguments.json);
}

}  // namespace gpuwhy::cli
