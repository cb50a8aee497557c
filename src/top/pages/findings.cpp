#include <fmt/core.h>

#include "base/text.h"
#include "render/device_phrases.h"
#include "render/verdict.h"
#include "top/pages/pages.h"

namespace gpuwhy::top {
namespace {

using Lines = std::vector<std::pair<std::string, Look>>;

bool is_grave(const Finding& finding) {
  return finding.kind == "hardware_fault" || finding.kind == "hang";
}

class Writer {
 public:
  explicit Writer(int width) : width_(std::clamp(width - 2, 20, 120)) {}

  void add(const std::string& lead, const std::string& text, Look look) {
    std::string start = lead;
    for (const std::string& line : wrap(printable(text), width_ - lead.size()))
      lines.emplace_back(std::exchange(start, std::string(lead.size(), ' ')) + line, look);
  }

  template <class Told>
  void add(std::string_view kind, Ink ink, const Told& told) {
    lines.emplace_back(kind, Look{ink, true});
    add("", told.summary, plain);
    for (const std::string& fact : told.evidence) add("  - ", fact, faint);
    for (const std::string& action : told.suggestions) add("  > ", action, {Ink::green});
    lines.emplace_back();
  }

  Lines lines;

 private:
  size_t width_;
};

// Of its drivers and devices. A busy card at its power cap is no news.
Lines list_troubles(const Snapshot& snapshot, bool with_limits) {
  Lines lines;
  for (const DriverInfo& driver : snapshot.drivers) {
    if (!driver.problem.empty())
      lines.emplace_back(driver.problem,
                         driver.state == DriverState::absent ? faint : Look{Ink::red});
  }
  for (const DeviceSnapshot& device : snapshot.devices) {
    for (const auto& [text, ink] : device_remarks(device, snapshot.time)) {
      if (with_limits || (ink != Ink::faint && !text.starts_with("clocks held")))
        lines.emplace_back(fmt::format("GPU {}: {}", device.identity.index, text), Look{ink});
    }
  }
  return lines;
}

}  // namespace

Lines list_alerts(const Frame& frame) {
  const Snapshot& snapshot = frame.machine.snapshot;
  const auto& recording = frame.scene.recording;
  const Failure failure = recording && !frame.view.cursor ? recording->failure : Failure{};
  Lines lines;
  if (!frame.machine.problem.empty())
    return {{"This host is dead: " + frame.machine.problem, {Ink::red, true}}};
  if (!failure.summary.empty()) lines.emplace_back(failure.summary, Look{Ink::red, true});
  for (const Finding& finding : frame.machine.findings) {
    if (finding.span.begin <= snapshot.time && !is_told_by(failure, finding))
      lines.emplace_back(finding.summary, Look{is_grave(finding) ? Ink::red : Ink::yellow});
  }
  std::ranges::move(list_troubles(snapshot, false), std::back_inserter(lines));
  std::ranges::stable_partition(lines,
                                [](const auto& line) { return line.second.ink == Ink::red; });
  return lines;
}

int draw_findings(const Frame& frame, Rect area) {
  Writer writer(area.width);
  const Failure failure = frame.scene.recording ? frame.scene.recording->failure : Failure{};
  if (!failure.summary.empty()) writer.add(name_of(failure.kind), Ink::red, failure);
  for (const Finding& finding : frame.machine.findings) {
    if (!is_told_by(failure, finding))
      writer.add(finding.kind, is_grave(finding) ? Ink::red : Ink::yellow, finding);
  }
  for (const auto& [text, look] : list_troubles(frame.machine.snapshot, true))
    writer.add("", text, look);
  if (writer.lines.empty()) writer.lines = {{"No findings.", faint}};
  return draw_lines(frame.canvas, area, writer.lines, frame.view.scroll);
}

}  // namespace gpuwhy::top
