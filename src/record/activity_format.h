#pragma once

#include "model/activity.h"
#include "perfetto/event.h"

// The summaries of instrumented processes, as events. docs/recording.md describes them.
namespace gpuwhy::format {

namespace name {
inline constexpr const char* process = "instrumented process";
inline constexpr const char* step_window = "steps";
inline constexpr const char* progress = "progress";
inline constexpr const char* scope_total = "scope total";
inline constexpr const char* dropped = "dropped";
inline constexpr const char* step = "step";
inline constexpr const char* step_track = "steps";
}  // namespace name

perfetto::Event to_event(const ProcessIdentity& identity);
perfetto::Event to_event(int64_t thread, const StepWindow& window);
perfetto::Event to_event(int64_t thread, const Progress& progress);
perfetto::Event to_event(const std::string& scope, const ScopeTotal& since_last);
perfetto::Event dropped_event(int64_t since_last);

// Applies any of the above.
void read_activity(const perfetto::Event& event, ProcessActivity& process);

}  // namespace gpuwhy::format
