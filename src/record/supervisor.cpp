#include "record/supervisor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "backends/host/proc.h"
#include "base/text.h"
#include "base/wire.h"
#include "record/job_process.h"
#include "record/relay.h"
#include "record/witness.h"

namespace gpuwhy {
namespace {

Fd open_signal_fd() {
  sigset_t all;
  sigfillset(&all);
  return Fd(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
}

// Nobody need be told of their own Ctrl-C, and the job inherits what nohup ignores.
std::optional<EndRequest> as_end_request(const signalfd_siginfo& signal) {
  EndRequest request{now(), static_cast<int>(signal.ssi_signo), signal.ssi_code == SI_KERNEL,
                     static_cast<int>(signal.ssi_pid)};
  const bool asks_to_end = request.signal == SIGTERM || request.signal == SIGHUP ||
                           (request.signal == SIGINT && !request.is_from_kernel);
  if (!asks_to_end) return std::nullopt;
  struct sigaction inherited{};
  sigaction(request.signal, nullptr, &inherited);
  if (inherited.sa_handler == SIG_IGN) return std::nullopt;
  if (const auto sender = read_proc_stat("/proc", request.sender_pid))
    request.sender_name = sender->name;
  return request;
}

class Supervisor {
 public:
  Supervisor(const RecordOptions& options, bool relay_output) {
    if (relay_output) make_relays();
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // so that a process that detaches is still the job's
    StartedJob job{.supervisor = getpid(),
                   .time = now(),
                   .unix_time = read_clock(CLOCK_REALTIME),
                   .cgroup = MemoryCgroup(options.sampler.roots)};
    if (auto listener = RingListener::create()) {
      setenv(ring::socket_variable, job.listener.emplace(std::move(*listener)).name().c_str(), 1);
    } else {
      warn(listener.error());
    }
    job.pid = job_ = start_job(options.command);
    inheritance_.leave_to_job();

    // Every fork comes before the first thread.
    witness_.emplace(job_);
    job.helpers = {witness_->pid()};
    start_recorder(options, job);
    for (const auto& relay : relays_) relay->start(relay_finished_);
  }

  [[noreturn]] void run() {
    while (!exit_) wait_and_handle(now() + 1h);
    const JobExit exit = *exit_;
    deliver_last_output();
    recorder_.channel.send(wire::encode(OwnerMessage{Farewell{exit}}));
    verdict_deadline_ = now() + 3s;
    while (recorder_.channel.is_open() && now() < verdict_deadline_) {
      wait_and_handle(verdict_deadline_);
    }
    if (recorder_.channel.is_open()) {
      warn("the recorder is not answering. `gpuwhy report` can judge what it wrote.");
    }
    // A reader that has stopped must not keep the job's status from its parent.
    for (const Nanos deadline = now() + 5s; !unsaid_.empty() && now() < deadline;)
      wait_and_handle(deadline);
    witness_->dismiss();
    recorder_.dismiss();
    exit_like(exit);
  }

 private:
  void make_relays() {
    for (std::vector<int>& targets : output_groups(inheritance_.closed_standard_fds())) {
      if (auto relay = Relay::create(std::move(targets))) {
        relays_.push_back(std::move(*relay));
      } else {
        warn("the job's output will not be scanned: " + relay.error());
      }
    }
  }

  pid_t start_job(const std::vector<std::string>& command) {
    const auto pid = spawn_job(command, [this] {
      for (const auto& relay : relays_) relay->connect_job();
      inheritance_.restore();
    });
    if (pid) return *pid;
    write_all(STDERR_FILENO, "gpuwhy: cannot run " + printable(command.front()) + ": " +
                                 errno_text(pid.error()) + "\n");
    _exit(pid.error() == ENOENT ? 127 : 126);  // as a shell does
  }

  void start_recorder(const RecordOptions& options, StartedJob& job) {
    HelperOptions helper{"gpuwhy-recorder", {job.listener ? job.listener->fd() : -1}};
    for (const auto& relay : relays_) {
      const char* one_name = relay->serves(STDERR_FILENO) ? "standard error" : "standard output";
      const bool serves_both = relay->serves(STDOUT_FILENO) && relay->serves(STDERR_FILENO);
      job.taps.push_back({&relay->tap(), serves_both ? "output" : one_name});
      helper.kept_fds.push_back(relay->tap().doorbell_fd());
    }
    auto started = start_helper(
        helper, [&](Channel& channel) { record_job(options, std::move(job), channel); });
    if (!started) return warn(started.error() + ". The job goes on, unrecorded.");
    recorder_ = std::move(*started);
  }

  void deliver_last_output() {
    for (const auto& relay : relays_) relay->finish();
    while (!std::ranges::all_of(relays_, &Relay::is_finished)) wait_and_handle(now() + 1h);
    output_delivered_ = true;
    for (const auto& relay : relays_) relay->join();
    for (const auto& relay : relays_) {
      relay->hand_over();
      if (const auto loss = relay->loss()) warn(*loss);
    }
  }

  // Our words wait while standard error is full, since signals must still be forwarded.
  void wait_and_handle(Nanos deadline) {
    std::array<pollfd, 4> events{
        {{signals_.get(), POLLIN, 0},
         {recorder_.channel.fd(), POLLIN, 0},
         {relay_finished_.fd(), POLLIN, 0},
         {unsaid_.empty() || (exit_ && !output_delivered_) ? -1 : STDERR_FILENO, POLLOUT, 0}}};
    poll(events.data(), events.size(), millis_until(deadline));
    if (events[3].revents != 0) {
      const std::string_view piece =
          std::string_view(unsaid_).substr(0, PIPE_BUF);  // what surely fits
      write_all(STDERR_FILENO, piece);
      unsaid_.erase(0, piece.size());
    }
    relay_finished_.clear();
    for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;) {
      handle_signal(signal);
    }
    if (events[1].revents != 0) hear_recorder();
  }

  void handle_signal(const signalfd_siginfo& signal) {
    const auto number = static_cast<int>(signal.ssi_signo);
    const auto sender = static_cast<pid_t>(signal.ssi_pid);
    if (number == SIGCHLD) return reap();
    if (sender == getpid() || sender == witness_->pid()) return;  // our own SIGPIPE, or a wake-up
    tell_recorder_of(signal);
    if (exit_) {
      // The user need not wait for us. A signal that comes at once is the one that ended the job.
      const bool asks_to_end = number == SIGINT || number == SIGTERM || number == SIGQUIT;
      if (asks_to_end && now() > exit_->time + 500ms) exit_like(*exit_);
      return;
    }
    // The job may have asked for its size before the stand-in had it, so it is told again.
    const bool resized = number == SIGWINCH && signal.ssi_code == SI_KERNEL && !relays_.empty();
    if (number == SIGWINCH || number == SIGCONT) {
      for (const auto& relay : relays_) relay->copy_window_size();
    }
    if (resized) {
      kill(0, SIGWINCH);
    } else if (!witness_->also_received(signal) || getpgid(job_) != getpgrp()) {
      kill(job_, number);
    }
  }

  // So few fit in the socket, and a recorder that is stuck cannot hold up the signals.
  void tell_recorder_of(const signalfd_siginfo& signal) {
    constexpr int most_requests = 32;
    const auto request = as_end_request(signal);
    if (request && ++end_requests_ <= most_requests)
      recorder_.channel.send(wire::encode(OwnerMessage{.end_request = request}));
  }

  void reap() {
    int status = 0;
    rusage usage{};
    for (pid_t pid = 0; (pid = wait4(-1, &status, WNOHANG | WUNTRACED, &usage)) > 0;) {
      if (pid != job_) continue;
      if (WIFSTOPPED(status)) {
        std::this_thread::sleep_for(20ms);  // lets its last output pass before the shell's prompt
        if (job_is_still_stopped()) witness_->stop_with_job(WSTOPSIG(status));
      } else {
        exit_ = describe_exit(status, usage);
      }
    }
  }

  bool job_is_still_stopped() const {
    siginfo_t news{};
    waitid(P_PID, job_, &news, WCONTINUED | WEXITED | WNOHANG | WNOWAIT);
    return news.si_pid == 0;
  }

  void hear_recorder() {
    while (const auto bytes = recorder_.channel.receive(now())) {
      const auto message = wire::decode<RecorderMessage>(*bytes);
      if (message.kind == RecorderMessage::Kind::verdict) {
        say(message.text);
        return recorder_.channel.close();
      }
      if (message.kind == RecorderMessage::Kind::warning) warn(message.text);
      verdict_deadline_ = std::max(verdict_deadline_, now() + message.allowance);
    }
    if (!recorder_.channel.is_open()) {
      warn("the recorder died. The job is unharmed; `gpuwhy report` can judge what was recorded.");
    }
  }

  void warn(const std::string& text) { say(warning_line(text)); }

  void say(const std::string& lines) {
    const bool mid_line = std::ranges::any_of(relays_, [](const auto& relay) {
      return relay->serves(STDERR_FILENO) && relay->ended_mid_line();
    });
    if (mid_line && unsaid_.empty() && !lines.empty()) unsaid_ = "\n";
    unsaid_ += lines;
  }

  Inheritance inheritance_;
  Fd signals_ = open_signal_fd();
  Doorbell relay_finished_;
  std::vector<std::unique_ptr<Relay>> relays_;
  pid_t job_ = 0;
  std::optional<Witness> witness_;
  Helper recorder_;
  std::optional<JobExit> exit_;
  Nanos verdict_deadline_{};
  bool output_delivered_ = false;
  int end_requests_ = 0;
  std::string unsaid_;
};

}  // namespace

void supervise(const RecordOptions& options, bool relay_output) {
  Supervisor(options, relay_output).run();
}

}  // namespace gpuwhy
