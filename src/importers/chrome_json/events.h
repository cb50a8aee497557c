#pragma once

#include "importers/chrome_json/flows.h"
#include "importers/chrome_json/value_parser.h"

namespace gpuwhy::chrome_json {

// Gives each event of Chrome's format its meaning, and knows Kineto's habits.
class EventImporter {
 public:
  EventImporter(TraceBuilder& builder, bool keeps_flows)
      : builder_(builder), trace_(builder.trace), keeps_flows_(keeps_flows) {}

  enum class Use : uint8_t { taken, unsupported, malformed };
  Use take(const RawEvent& event);

  Result<> finish();

 private:
  struct ProcessTitle {
    std::string pid;
    std::string name;
    std::string labels;
  };

  uint32_t process_of(std::string_view pid);
  uint32_t track_of(std::string_view pid, std::string_view tid);
  uint32_t track_for_slice(const RawEvent& event);
  Use take_timed(const RawEvent& event, char phase, Nanos time, Nanos end);
  void take_metadata(const RawEvent& event);
  void take_async(const RawEvent& event, char phase, Nanos time);
  Use take_counter(const RawEvent& event, Nanos time);
  void take_memory(const RawEvent& event);
  void add_links(const RawEvent& event, uint32_t track, uint32_t slice);

  TraceBuilder& builder_;
  Trace& trace_;
  bool keeps_flows_;
  boost::unordered_flat_map<std::string, uint32_t> processes_;
  boost::unordered_flat_map<std::string, uint32_t> tracks_;
  std::vector<ProcessTitle> titles_;
  std::string last_pid_;
  std::string last_tid_;
  std::optional<uint32_t> last_track_;
  std::vector<FlowEvent> flows_;
};

}  // namespace gpuwhy::chrome_json
