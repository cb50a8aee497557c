#include "record/recorder.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include "backends/host/memory_cgroup.h"
#include "backends/host/process_tree.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "base/wire.h"
#include "perfetto/trace_file.h"
#include "record/format.h"
#include "record/loader.h"
#include "record/recording_writer.h"
#include "record/run_folder.h"
#include "sampler/probe.h"

namespace gpuwhy {
namespace {

constexpr Nanos sync_period = 30s;

// A driver that is not kept loaded takes seconds to start, which is no hang.
constexpr Nanos driver_start_allowance = 10s;

JobStart describe_start(const RecordOptions& options, const StartedJob& job) {
  Snapshot host;
  HostSampler(options.sampler.roots.procfs).sample(host);
  return {.time = job.time,
          .unix_time = job.unix_time,
          .interval = options.interval,
          .hostname = host.hostname,
          .command = shell_line(mask_arguments(options.command)),
          .pid = job.pid,
          .environment = gpu_and_job_variables(),
          .in_pid_namespace = host.in_pid_namespace};
}

std::set<int> with_self(std::set<int> helpers) {
  helpers.insert(getpid());
  return helpers;
}

// Why some GPU is not being recorded, if a hang or a crash is the cause.
std::optional<std::string> sampling_trouble(const Snapshot& snapshot) {
  for (const DriverInfo& driver : snapshot.drivers) {
    if (driver.state == DriverState::unresponsive || driver.state == DriverState::failed) {
      return driver.problem;
    }
  }
  for (const DeviceSnapshot& device : snapshot.devices) {
    if (device.state == DeviceState::unresponsive) {
      return fmt::format("GPU {} is not answering: {}.", device.identity.index, device.problem);
    }
  }
  return std::nullopt;
}

class Recorder {
 public:
  Recorder(const RecordOptions& options, const StartedJob& job, Channel& supervisor)
      : options_(options),
        supervisor_(supervisor),
        taps_(job.taps),
        output_(job.taps),
        cgroup_(options.sampler.roots),
        probe_(options.sampler),
        tree_(job.pid, job.supervisor, with_self(job.helpers)) {
    probe_.request(Depth::routine, patience());  // first, to see the GPUs before the job does
    start_ = describe_start(options, job);
    writer_.emplace(start_);
    writer_->write_job(start_.time, job.before_start);
    open_file();
    flush();
  }

  void run() {
    const std::optional<JobExit> exit = record_until_exit();
    if (!exit) return;
    send({RecorderMessage::Kind::working, "", 5s});
    record_job_readings(now());
    record_output(true);
    record(probe_.sample(Depth::fresh, 500ms), true);
    writer_->write_exit(*exit);
    flush();
    conclude(*exit);
  }

 private:
  Nanos patience() const { return std::min<Nanos>(options_.interval * 3 / 4, 400ms); }
  void send(const RecorderMessage& message) { supervisor_.send(wire::encode(message)); }
  void warn(const std::string& text) { send({RecorderMessage::Kind::warning, text}); }

  void open_file() {
    auto folder = make_run_folder(options_.parent_folder, options_.command.front());
    auto file = folder.and_then([](const std::string& made) {
      return perfetto::TraceFile::create(made + "/" + format::file_name);
    });
    if (!file) return stop_recording(file.error());
    folder_ = *folder;
    file_ = std::move(*file);
  }

  void stop_recording(const std::string& reason) {
    file_.reset();
    stopped_early_ = true;
    warn(reason + ". The job goes on, unrecorded.");
  }

  void flush() {
    const std::string packets = writer_->take();
    if (!file_) return;
    if (const auto written = file_->append(packets); !written) {
      return stop_recording("cannot write the recording in " + folder_ + ": " + written.error());
    }
    if (now() - last_sync_ < sync_period) return;
    file_->sync();
    last_sync_ = now();
  }

  // Nothing if the supervisor has gone.
  std::optional<JobExit> record_until_exit() {
    std::vector<pollfd> events{{supervisor_.fd(), POLLIN, 0}, {-1, POLLIN, 0}};
    for (const NamedTap& named : taps_) events.push_back({named.tap->doorbell_fd(), POLLIN, 0});
    Nanos next_tick = now() + options_.interval;
    while (supervisor_.is_open()) {
      events[1].fd = probe_.fd();
      poll(events.data(), events.size(), millis_until(next_tick));
      const bool tick = now() >= next_tick;
      if (tick || events[1].revents != 0) {
        if (const auto snapshot = probe_.receive(now())) record(*snapshot, false);
      }
      if (events[0].revents != 0) {
        if (const auto message = supervisor_.receive(now())) {
          if (const auto owed = probe_.receive(now() + 50ms)) record(*owed, false);
          return wire::decode<JobExit>(*message);
        }
      }
      if (tick) {
        next_tick = std::max(next_tick + options_.interval, now() + options_.interval / 2);
        if (file_) probe_.request(Depth::routine, patience());
        record_output(false);
      }
      output_.drain();
    }
    return std::nullopt;
  }

  void record_output(bool is_over) {
    if (const auto excerpt = output_.news(is_over))
      writer_->write_job_event(excerpt->time, format::to_event(*excerpt));
    if (!is_over || output_.unscanned_bytes() == 0) return;
    const std::string note = format_bytes(static_cast<double>(output_.unscanned_bytes())) +
                             " of the job's output came too fast to be scanned for errors.";
    writer_->write_job_event(now(), format::text_event(format::name::note, note));
  }

  void record_job_readings(Nanos time) {
    cgroup_.read(job_readings_);
    writer_->write_job(time, job_readings_);
  }

  void record(const Snapshot& snapshot, bool is_last) {
    writer_->write_snapshot(snapshot,
                            [this](const GpuProcess& process) { return owner_of(process); });
    if (!is_last) {
      record_tree(snapshot.time);
      record_job_readings(snapshot.time);
    }
    flush();

    const auto trouble = sampling_trouble(snapshot);
    sampled_well_ |= !trouble;
    const bool may_be_starting = !sampled_well_ && now() - start_.time < driver_start_allowance;
    if (trouble && (is_last || !may_be_starting) && !std::exchange(warned_of_driver_, true)) {
      warn(*trouble + " The job goes on; those readings are missing from its recording.");
    }
  }

  // A job of many processes is looked at less often, so that over time this takes at most 0.2% of a
  // core.
  void record_tree(Nanos time) {
    if (time < next_tree_sample_) return;
    const Nanos cpu_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const bool knew_launcher = !tree_.launcher().empty();
    job_readings_ = tree_.sample();
    if (!knew_launcher && !tree_.launcher().empty()) {
      writer_->write_job_event(time, format::text_event(format::name::launcher, tree_.launcher()));
    }
    const Nanos cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    next_tree_sample_ = std::max<Nanos>(next_tree_sample_, time - 1min) + 500 * cost;
  }

  Owner owner_of(const GpuProcess& process) {
    const ProcessDetails& details = process.details;
    if (details.visibility == Visibility::hidden) return Owner::other;
    if (details.visibility != Visibility::visible) {
      // It may be one of the job's that ended before it could be looked up.
      const bool comparable = !start_.in_pid_namespace && options_.sampler.roots.procfs == "/proc";
      return comparable && tree_.contains(process.pid) == true ? Owner::job : Owner::unknown;
    }
    if (!details.local_pid) return Owner::other;
    const auto is_member = tree_.contains(*details.local_pid);
    if (!is_member) return Owner::unknown;
    return *is_member ? Owner::job : Owner::other;
  }

  void conclude(const JobExit& exit) {
    const size_t megabytes = file_ ? file_->size() >> 20 : 0;
    send({RecorderMessage::Kind::working, "", 10s + megabytes * 500ms});
    file_.reset();
    Run run{.start = start_};
    if (auto loaded = load_recording(folder_ + "/" + format::file_name);
        loaded && !folder_.empty()) {
      run = std::move(*loaded);
    }
    run.exit = exit;
    if (stopped_early_) run.excerpt = output_.latest();
    run.stopped_early = stopped_early_;
    const Conclusion conclusion = options_.conclude(run, stopped_early_ ? "" : folder_);
    if (!conclusion.warning.empty()) warn(conclusion.warning);
    send({RecorderMessage::Kind::verdict, conclusion.text});
  }

  const RecordOptions& options_;
  Channel& supervisor_;
  std::vector<NamedTap> taps_;
  OutputWatch output_;
  MemoryCgroup cgroup_;
  Readings<JobMetric> job_readings_;
  Probe probe_;
  ProcessTree tree_;
  JobStart start_;
  std::optional<RecordingWriter> writer_;
  std::string folder_;
  std::optional<perfetto::TraceFile> file_;
  Nanos last_sync_ = now();
  Nanos next_tree_sample_ = now() - 1min;
  bool stopped_early_ = false;
  bool sampled_well_ = false;
  bool warned_of_driver_ = false;
};

}  // namespace

void record_job(const RecordOptions& options, const StartedJob& job, Channel& supervisor) {
  Recorder(options, job, supervisor).run();
}

}  // namespace gpuwhy
