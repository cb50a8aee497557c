#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backends/host/memory_cgroup.h"
#include "base/channel.h"
#include "instrument/ring_listener.h"
#include "model/recorder_message.h"
#include "record/output_watch.h"
#include "sampler/collector.h"

namespace gpuwhy {

struct Conclusion {
  std::string text;     // for standard error
  std::string warning;  // if the verdict's files could not be written
};

// Judges a run and saves the verdict in `folder`, which is empty if there is nowhere to save it.
using Conclude = std::function<Conclusion(const Run& run, const std::string& folder)>;

struct RecordOptions {
  std::vector<std::string> command;
  std::string parent_folder;
  std::string job_id;
  Nanos interval{};
  size_t detail_limit_bytes = 0;
  Nanos hang_notice_after{};
  CollectorOptions sampler;
  Conclude conclude;
};

struct StartedJob {
  pid_t pid = 0;
  pid_t supervisor = 0;  // 0 for a program that records itself
  std::set<int> helpers;
  Nanos time{};
  Nanos unix_time{};
  MemoryCgroup cgroup;  // found before the job starts, since it may raise the counter at once
  std::vector<NamedTap> taps;
  std::optional<RingListener> listener;
};

// The recorder process: records until its owner says farewell or goes, then sends the verdict.
void record_job(const RecordOptions& options, StartedJob job, Channel& owner);

}  // namespace gpuwhy
