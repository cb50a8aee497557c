#pragma once

#include "top/scene.h"

namespace gpuwhy::top {

// Turns a machine's snapshots into a run, so that charts and findings work as on a recording.
// Every process counts as the job's, and only the last hour or so is kept.
class History {
 public:
  explicit History(Nanos interval) { run_->start.interval = interval; }

  void add(Snapshot snapshot);
  const Machine& machine() const { return machine_; }

 private:
  void add_device(Nanos time, const DeviceSnapshot& device);
  void forget_before(Nanos time);
  void judge();

  std::shared_ptr<Run> run_ = std::make_shared<Run>();
  Machine machine_{.history = run_};
  std::map<std::pair<int, int>, int64_t> xid_counts_;  // by device and code
  Nanos next_judging_{};
};

// A recorded machine at one moment. A recording does not say why a reading is missing.
Snapshot snapshot_at(const Run& run, Nanos time);

}  // namespace gpuwhy::top
