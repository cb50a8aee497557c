#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "exporters/flows.h"
#include "exporters/time_window.h"

// Traces on one clock, laid out as a viewer needs them.
namespace gpuwhy {

struct ShownProcess {
  int32_t pid = 0;  // 0 if it has nothing to show
  std::string name;
};

struct ShownTrack {
  std::vector<int32_t> lane_tids;  // each lane is shown as a thread
  std::vector<FlowEnd> flow_ends;
};

// `processes` and `tracks` go with the trace's own.
struct ShownTrace {
  Trace trace;
  Nanos shift{};      // added to its times; none is then negative
  std::string label;  // empty if it is alone
  std::vector<ShownProcess> processes;
  std::vector<ShownTrack> tracks;
};

struct Timeline {
  std::vector<ShownTrace> traces;
  std::optional<Nanos> unix_origin;
  uint32_t flows = 0;
  std::vector<std::string> warnings;
};

// A slice that reaches into the window is kept whole.
Result<Timeline> lay_out(std::vector<Trace> traces, const TimeWindow& window);

std::string lane_name(const TraceTrack& track, size_t lane);

}  // namespace gpuwhy
