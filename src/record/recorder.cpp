#include "record/recorder.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "base/wire.h"
#include "record/format.h"
#include "record/job_sampler.h"
#include "record/loader.h"
#include "record/recording_file.h"
#include "record/run_folder.h"
#include "record/scopes/scope_recorder.h"
#include "sampler/probe.h"

namespace gpuwhy {
namespace {

// A driver that is not kept loaded takes seconds to start, which is no hang.
constexpr Nanos driver_start_allowance = 10s;
constexpr size_t detail_batch_bytes = 256 << 10;

JobStart describe_start(const RecordOptions& options, const StartedJob& job) {
  Snapshot host;
  HostSampler(options.sampler.roots.procfs).sample(host);
  Environment environment = gpu_and_job_variables(options.command);
  if (!options.job_id.empty()) environment[job_id_variable] = options.job_id;
  return {.time = job.time,
          .unix_time = job.unix_time,
          .interval = options.interval,
          .hostname = host.hostname,
          .command = shell_line(mask_arguments(options.command)),
          .pid = job.pid,
          .environment = std::move(environment),
          .in_pid_namespace = host.in_pid_namespace};
}

ProcessTree tree_of(const StartedJob& job) {
  std::set<int> helpers = job.helpers;
  helpers.insert(getpid());
  return {job.pid, job.supervisor, helpers};
}

// Why some GPU is not being recorded, if a hang or a crash is the cause.
std::optional<std::string> sampling_trouble(const Snapshot& snapshot) {
  for (const DriverInfo& driver : snapshot.drivers) {
    if (driver.state == DriverState::unresponsive || driver.state == DriverState::failed)
      return driver.problem;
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
  Recorder(const RecordOptions& options, StartedJob job, Probe& probe, Channel& owner)
      : options_(options),
        owner_(owner),
        is_supervised_(job.supervisor != 0),
        probe_(probe),
        taps_(job.taps),
        output_(job.taps),
        job_(tree_of(job), job.cgroup, options.sampler.roots),
        start_(describe_start(options, job)),
        writer_(start_),
        file_(options.parent_folder, options.command.front(), options.detail_limit_bytes,
              [this](const std::string& text) { warn(text); }) {
    if (job.listener) scopes_.emplace(std::move(*job.listener), writer_.packets(), file_.details());
    writer_.write_job(start_.time, job.cgroup.when_found());
    flush();
    send({RecorderMessage::Kind::started, file_.folder()});
  }

  void run() {
    const std::optional<Farewell> farewell = record_until_farewell();
    send({RecorderMessage::Kind::working, "", 15s});
    job_.record_cgroup(now(), writer_);
    if (farewell) output_.add_text("the exception", farewell->error_text);
    record_output(true);
    record(probe_.sample(Depth::fresh, 500ms), true);
    if (scopes_) finish_scopes(farewell ? farewell->exit.time : now());
    hear_owner();  // the signal that ended the job may have reached it before the supervisor
    if (farewell) writer_.write_exit(farewell->exit);
    flush();
    conclude(farewell ? std::optional(farewell->exit) : std::nullopt);
  }

 private:
  void send(const RecorderMessage& message) { owner_.send(wire::encode(message)); }
  // A program that records itself is not listening until its end.
  void warn(const std::string& text) {
    if (is_supervised_) return send({RecorderMessage::Kind::warning, text});
    write_all(STDERR_FILENO, warning_line(text));
  }

  void note(const std::string& text) {
    writer_.write_job_event(now(), format::text_event(format::name::note, text));
  }

  void flush() {
    file_.append(writer_.take());
    file_.flush_details();
  }

  std::optional<Farewell> hear_owner() {
    while (const auto bytes = owner_.receive(now())) {
      auto [farewell, request] = wire::decode<OwnerMessage>(*bytes);
      if (!request) return farewell;
      writer_.write_job_event(request->time, format::to_event(*request));
      flush();
    }
    return std::nullopt;
  }

  // Nothing if the owner has gone.
  std::optional<Farewell> record_until_farewell() {
    std::vector<pollfd> events{
        {owner_.fd(), POLLIN, 0}, {-1, POLLIN, 0}, {scopes_ ? scopes_->fd() : -1, POLLIN, 0}};
    for (const NamedTap& named : taps_) events.push_back({named.tap->doorbell_fd(), POLLIN, 0});
    Nanos next_tick = now() + options_.interval;
    Nanos next_drain = Nanos::max();
    while (owner_.is_open()) {
      events[1].fd = probe_.fd();
      poll(events.data(), events.size(), millis_until(std::min(next_tick, next_drain)));
      const bool is_tick = now() >= next_tick;
      if (scopes_ && (is_tick || events[2].revents != 0 || now() >= next_drain))
        next_drain = drain_scopes();
      if (is_tick || events[1].revents != 0) {
        if (const auto snapshot = probe_.receive(now())) record(*snapshot, false);
      }
      if (auto farewell = events[0].revents != 0 ? hear_owner() : std::nullopt) {
        if (const auto owed = probe_.receive(now() + (probe_.is_awaited() ? 50ms : 0ms)))
          record(*owed, false);
        return farewell;
      }
      if (is_tick) {
        next_tick = std::max(next_tick + options_.interval, now() + options_.interval / 2);
        tick();
      }
      output_.drain();
    }
    return std::nullopt;
  }

  void tick() {
    if (file_.is_open()) probe_.request(Depth::routine, patience_for(options_.interval));
    record_output(false);
    if (scopes_) {
      scopes_->tick();
      if (const auto notice = scopes_->hang_notice(options_.hang_notice_after)) warn(*notice);
    }
    flush();
  }

  Nanos drain_scopes() {
    const Nanos next = scopes_->drain();
    if (file_.details().packets().size() >= detail_batch_bytes) flush();
    scopes_->answer_syncs([this] { flush(); }, file_.folder());
    return next;
  }

  void finish_scopes(Nanos end) {
    scopes_->finish(end, [this] { flush(); });
    flush();
    if (const auto gap = file_.details().gap()) {
      note(fmt::format(
          "The scopes outgrew {} (--max-detail), so those from {} to {} are kept only as "
          "summaries.",
          format_bytes(static_cast<double>(options_.detail_limit_bytes)),
          format_duration(gap->first - start_.time), format_duration(gap->second - start_.time)));
    }
    if (const uint64_t refused = scopes_->refused_rings()) {
      note(
          fmt::format("The scopes of {} threads were refused: they came from another user, or "
                      "another version of the library.",
                      refused));
    }
  }

  void record_output(bool is_over) {
    if (const auto excerpt = output_.news(is_over))
      writer_.write_job_event(excerpt->time, format::to_event(*excerpt));
    if (!is_over || output_.unscanned_bytes() == 0) return;
    note(format_bytes(static_cast<double>(output_.unscanned_bytes())) +
         " of the job's output came too fast to be scanned for errors.");
  }

  void record(const Snapshot& snapshot, bool is_last) {
    writer_.write_snapshot(snapshot,
                           [this](const GpuProcess& process) { return job_.owner_of(process); });
    if (!is_last) job_.record(snapshot.time, writer_);
    flush();

    const auto trouble = sampling_trouble(snapshot);
    sampled_well_ |= !trouble;
    const bool may_be_starting = !sampled_well_ && now() - start_.time < driver_start_allowance;
    if (trouble && (is_last || !may_be_starting) && !std::exchange(warned_of_driver_, true)) {
      warn(*trouble + " The job is unharmed; those readings are missing from its recording.");
    }
  }

  void conclude(const std::optional<JobExit>& exit) {
    const size_t megabytes =
        (file_.size() + options_.detail_limit_bytes / 8 + profile_bytes(file_.folder()) / 8) >> 20;
    send({RecorderMessage::Kind::working, "", 10s + megabytes * 500ms});
    file_.close();
    Run run{.start = start_};
    if (!file_.folder().empty())
      run = load_recording(file_.folder() + "/" + format::file_name).value_or(run);
    run.exit = exit;
    run.stopped_early = file_.stopped_early();
    if (run.stopped_early) run.excerpt = output_.latest();
    const Conclusion conclusion = options_.conclude(run, run.stopped_early ? "" : file_.folder());
    if (!conclusion.warning.empty()) warn(conclusion.warning);
    send({RecorderMessage::Kind::verdict, conclusion.text});
  }

  const RecordOptions& options_;
  Channel& owner_;
  bool is_supervised_;
  Probe& probe_;
  std::vector<NamedTap> taps_;
  OutputWatch output_;
  JobSampler job_;
  JobStart start_;
  RecordingWriter writer_;
  RecordingFile file_;
  std::optional<ScopeRecorder> scopes_;
  bool sampled_well_ = false;
  bool warned_of_driver_ = false;
};

}  // namespace

void record_job(const RecordOptions& options, StartedJob job, Channel& owner) {
  Probe probe(options.sampler);
  probe.request(Depth::routine,
                patience_for(options.interval));  // first, to see the GPUs before the job does
  Recorder(options, std::move(job), probe, owner).run();
}

}  // namespace gpuwhy
