#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "render/analysis.h"
#include "render/failure.h"
#include "render/verdict.h"

namespace gpuwhy {

std::string finding_text(const Finding& finding, const Style& style) {
  std::string text = "\n  " + style.paint(Ink::yellow, finding.kind) + "\n" +
                     style.paragraph("  ", finding.summary);
  for (const std::string& fact : finding.evidence) text += style.paragraph("    - ", fact);
  for (const std::string& action : finding.suggestions) {
    text += style.paragraph("    > ", action, Ink::green);
  }
  return text;
}

std::string verdict_text(const Verdict& verdict, const std::string& folder, const Style& style) {
  const bool failed = verdict.exit && verdict.exit->exit_code != 0;
  const std::string ending = describe_ending(verdict);
  const size_t room =
      std::max<size_t>(style.columns - std::min(style.columns, ending.size() + 9), 16);
  std::string text = fmt::format("{} {} {}\n", style.paint(Ink::bold, "gpuwhy:"),
                                 shorten(printable(verdict.start.command), room),
                                 style.paint(failed ? Ink::red : Ink::plain, ending));
  for (const Fact& fact : describe_facts(verdict))
    text += style.paragraph(fmt::format("  {:<6} ", fact.label), fact.text);
  for (const std::string& note : verdict.notes)
    text += style.paragraph("  Note   ", note, Ink::faint);
  const Failure& failure = verdict.failure;
  if (!failure.summary.empty()) text += "\n" + failure_text(failure, style, "  ");
  for (const Finding& finding : verdict.findings) {
    if (!is_told_by(failure, finding)) text += finding_text(finding, style);
  }
  if (const auto& profiles = verdict.profiles) {
    text += "\n  " + style.paint(Ink::yellow, count_of(std::ssize(profiles->traces), "profile")) +
            style.paint(Ink::faint, " (gpuwhy analyze FOLDER has the rest)") + "\n" +
            remarks_text(profiles->verdict, "  ", style);
    if (verdict.findings.empty() && failure.summary.empty()) text += "\n";
  }
  if (verdict.findings.empty() && failure.summary.empty()) {
    text += failed ? "  No known GPU or memory failure, and no findings.\n " : "  No findings.";
  } else {
    text += "\n ";
  }
  if (!folder.empty()) text += " Recorded in " + printable(folder);
  return text + "\n";
}

}  // namespace gpuwhy
