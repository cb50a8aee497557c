#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "gpuwhy/sampler.h"
#include "model/snapshot.h"

namespace gpuwhy {

std::vector<GpuInfo> to_public(const Snapshot& snapshot);

// Turns successive snapshots into events.
class EventSource {
 public:
  struct News {
    std::vector<Event> events;
    std::vector<std::string> warnings;  // each is given once
    uint64_t failed_readings = 0;
  };

  News read(const Snapshot& snapshot, Time time);

 private:
  struct History {
    bool was_faulty = false;
    std::set<Metric> warned_of;
    std::map<int, int64_t> xid_counts;
  };

  static void add_readings(const DeviceSnapshot& device, const GpuEvent& gpu, History& history,
                           News& news);

  Nanos started_ = now();
  std::map<std::pair<std::string, int>, History> histories_;  // by vendor and index
};

}  // namespace gpuwhy
