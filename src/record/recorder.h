#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/channel.h"
#include "model/run.h"
#include "record/output_watch.h"
#include "sampler/sampler.h"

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
  Nanos interval{};
  SamplerOptions sampler;
  Conclude conclude;
};

// The job as the supervisor started it.
struct StartedJob {
  pid_t pid = 0;
  pid_t supervisor = 0;
  std::set<int> helpers;
  Nanos time{};
  Nanos unix_time{};
  Readings<JobMetric> before_start;  // the cgroup's counters, which the job may raise at once
  std::vector<NamedTap> taps;
};

// From the recorder to the supervisor. In the other direction goes only the JobExit.
struct RecorderMessage {
  enum class Kind : uint8_t { warning, working, verdict } kind{};
  std::string text;
  Nanos allowance{};  // with `working`: how long the next message may take
};

// The recorder process: records until the job ends or the supervisor goes, then sends the verdict.
void record_job(const RecordOptions& options, const StartedJob& job, Channel& supervisor);

}  // namespace gpuwhy
