#include "importers/chrome_json/flows.h"

#include <algorithm>
#include <span>

namespace gpuwhy::chrome_json {
namespace {

// `flows` are those of this track, in order of time.
void find_slices(std::span<FlowEvent> flows, const Trace& trace, const TraceTrack& track) {
  const std::vector<Slice>& slices = track.slices;
  std::vector<uint32_t> begun;
  uint32_t next = 0;
  for (FlowEvent& flow : flows) {
    if (flow.binds_to_next) {
      const auto found = std::ranges::lower_bound(slices, flow.time, {}, &Slice::begin);
      if (found != slices.end()) flow.slice = found - slices.begin();
      continue;
    }
    for (; next < slices.size() && slices[next].begin <= flow.time; ++next) {
      if (trace.names[slices[next].name].instant_scope == 0) begun.push_back(next);
    }
    while (!begun.empty() && slices[begun.back()].end < flow.time) begun.pop_back();
    if (!begun.empty()) flow.slice = begun.back();
  }
}

// An id may be used again once its flow has ended, so each leg gets a key of its own.
void link_chain(std::span<const FlowEvent> chain, uint64_t& last_key, Trace& trace) {
  const auto link = [&](const FlowEvent& flow, LinkRole role, uint64_t key) {
    trace.tracks[flow.track].links.push_back({key, *flow.slice, flow.name, role});
  };
  // With skewed clocks an end may come before its start, and then belongs to the first.
  uint64_t key = last_key + 1;
  for (const FlowEvent& flow : chain) {
    if (flow.phase != 's') link(flow, LinkRole::target, key);
    if (flow.phase != 'f') link(flow, LinkRole::source, key = ++last_key);
  }
  ++last_key;
}

// Calls `visit` on each run of flows with the same `group`.
template <class Group, class Visit>
void for_each_run(std::span<FlowEvent> flows, Group group, const Visit& visit) {
  while (!flows.empty()) {
    const auto end = std::ranges::find_if(
        flows, [&](const FlowEvent& flow) { return flow.*group != flows.front().*group; });
    visit(std::span(flows.begin(), end));
    flows = {end, flows.end()};
  }
}

}  // namespace

void bind_flows(std::vector<FlowEvent> flows, Trace& trace) {
  if (flows.empty()) return;
  std::ranges::sort(flows, {},
                    [](const FlowEvent& flow) { return std::pair(flow.track, flow.time); });
  for_each_run(flows, &FlowEvent::track, [&](std::span<FlowEvent> own) {
    find_slices(own, trace, trace.tracks[own.front().track]);
  });
  trace.loose_flow_ends +=
      static_cast<int64_t>(std::erase_if(flows, [](const FlowEvent& flow) { return !flow.slice; }));

  std::ranges::sort(flows, {}, [](const FlowEvent& flow) {
    return std::tuple(flow.key, flow.time, flow.phase != 's', flow.phase == 'f');
  });
  uint64_t last_key = 0;
  for_each_run(flows, &FlowEvent::key,
               [&](std::span<FlowEvent> chain) { link_chain(chain, last_key, trace); });
  for (TraceTrack& track : trace.tracks) std::ranges::stable_sort(track.links, {}, &Link::slice);
}

}  // namespace gpuwhy::chrome_json
