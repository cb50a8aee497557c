#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "render/failure.h"
#include "render/verdict.h"

namespace gpuwhy {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; }
h2 { font-size: 1.1rem; margin: .5rem 0; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; background: #8882; padding: .6rem .8rem; }
section { border-left: 4px solid #d98e04; padding: .1rem 1rem; margin: 1rem 0; background: #8881; }
th { text-align: left; padding-right: 1.5rem; vertical-align: top; }
small { opacity: .7; }
</style>
)";

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    const bool special = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    escaped += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>\n", tag, escape(text));
}

std::string list(std::string_view tag, const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items) html += element("li", item);
  return items.empty() ? "" : fmt::format("<{0}>\n{1}</{0}>\n", tag, html);
}

std::string table_row(std::string_view label, std::string_view text) {
  return "<tr>" + element("th", label) + element("td", text) + "</tr>\n";
}

std::string section(std::string_view summary, const std::vector<std::string>& evidence,
                    const std::vector<std::string>& suggestions) {
  return "<section>\n" + element("h2", summary) + list("ul", evidence) +
         (suggestions.empty() ? "" : element("b", "What to do")) + list("ol", suggestions) +
         "</section>\n";
}

}  // namespace

std::string verdict_html(const Verdict& verdict) {
  std::string html(head);
  html += element("title", "gpuwhy: " + shorten(printable(verdict.start.command), 60));
  html += element("h1", "The job " + describe_ending(verdict));
  html += element("pre", verdict.start.command);
  html +=
      element("small", verdict.start.hostname + ", started " + format_utc(verdict.start.unix_time));
  const Failure& failure = verdict.failure;
  if (!failure.summary.empty()) {
    std::vector<std::string> facts = failure.evidence;
    if (const std::string place = describe_place(failure); !place.empty())
      facts.insert(facts.begin(), "at " + place);
    html += section(failure.summary, facts, failure.suggestions);
  }
  for (const Finding& finding : verdict.findings) {
    if (is_told_by(failure, finding)) continue;
    html += section(finding.summary, finding.evidence, finding.suggestions);
  }
  if (verdict.findings.empty() && failure.summary.empty()) html += element("p", "No findings.");
  html += "<table>\n";
  for (const Fact& fact : describe_facts(verdict)) html += table_row(fact.label, fact.text);
  html += "</table>\n" + list("ul", verdict.notes);
  return html +
         element("p",
                 "For the timeline, open recording.pftrace, from this folder, at "
                 "ui.perfetto.dev.") +
         "</html>\n";
}

}  // namespace gpuwhy
