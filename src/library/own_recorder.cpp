#include "library/own_recorder.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>

#include "base/channel.h"
#include "base/environment.h"
#include "base/text.h"
#include "base/wire.h"
#include "instrument/instrument.h"
#include "instrument/ring_listener.h"
#include "model/job_exit.h"
#include "model/recorder_message.h"

namespace gpuwhy::own_recorder {
namespace {

struct State {
  std::mutex mutex;
  Channel channel;
  JobExit at_start;

  std::string error_text;

  static State& get() {
    static auto* const state = [] {
      // A child's copy of the channel would hide our death from the recorder.
      pthread_atfork(nullptr, nullptr, [] {
        get().channel.close();
        new (&get().mutex) std::mutex;
      });
      return new State;
    }();
    return *state;
  }

  std::optional<std::string> await(RecorderMessage::Kind kind) {
    for (Nanos deadline = now() + 5s; const auto bytes = channel.receive(deadline);) {
      const auto message = wire::decode<RecorderMessage>(*bytes);
      if (message.kind == kind) return message.text;

      deadline = std::max(deadline, now() + message.allowance);
    }
    return std::nullopt;
  }
};

JobExit usage_so_far() {
  rusage own{};
  rusage children{};
  getrusage(RUSAGE_SELF, &own);
  getrusage(RUSAGE_CHILDREN, &children);
  JobExit total = describe_exit(0, own);
  const JobExit theirs = describe_exit(0, children);
  total.user_time += theirs.user_time;
  total.system_time += theirs.system_time;
  total.peak_rss_bytes = std::max(total.peak_rss_bytes, theirs.peak_rss_bytes);
  return total;
}

Result<> spawn(std::vector<std::string> words, int channel, int listener) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  // Copies above the target numbers, so that placing one cannot close the other.
  const Fd channel_copy(fcntl(channel, F_DUPFD_CLOEXEC, 10));
  const Fd listener_copy(fcntl(listener, F_DUPFD_CLOEXEC, 10));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel_copy.get(), recorder_channel_fd);
  posix_spawn_file_actions_adddup2(&actions, listener_copy.get(), recorder_listener_fd);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail_with_errno("cannot run " + words[0], error);
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  return {};
}

void finish_at_exit(int status, void*) {
  write_all(STDERR_FILENO, finish(status & 0xff, State::get().error_text));
}

// After the constructor that joins a recording.
[[gnu::constructor(102)]] void record_if_asked() {
  const std::string folder = environment_variable("GPUWHY_RECORD").value_or("");
  if (folder.empty() || instrument::has_recorder()) return;
  if (const auto started = start(folder); !started) {
    write_all(STDERR_FILENO, warning_line(started.error() + ". The program goes on, unrecorded."));
  }
  on_exit(finish_at_exit, nullptr);
}

}  // namespace

std::string find_program() {
  namespace fs = std::filesystem;
  Dl_info library{};
  struct stat ours{};
  if (dladdr(reinterpret_cast<void*>(&find_program), &library) == 0 ||
      stat(library.dli_fname, &ours) != 0)
    return "gpuwhy";
  // From lib/, lib/<triplet>/, site-packages/gpuwhy/, and the two places of a build folder.
  for (const char* relative : {"../bin", "../../bin", "../../../../bin", ".", "../.."}) {
    const fs::path candidate = fs::path(library.dli_fname).parent_path() / relative / "gpuwhy";
    struct stat found{};
    if (stat(candidate.c_str(), &found) == 0 && S_ISREG(found.st_mode) &&
        found.st_uid == ours.st_uid) {
      return candidate.lexically_normal();
    }
  }
  return "gpuwhy";
}

Result<std::string> start(const std::string& parent_folder) {
  State& state = State::get();
  const std::lock_guard lock(state.mutex);
  const auto listener = RingListener::create();
  auto channels = Channel::make_pair();
  if (!listener || !channels) return fail(listener ? channels.error() : listener.error());
  state.at_start = usage_so_far();
  const auto spawned = spawn({find_program(), "record-parent", "--library", GPUWHY_VERSION,
                              "--socket", listener->name(), "--output=" + parent_folder},
                             channels->second.fd(), listener->fd());
  if (!spawned) return fail(spawned.error());
  channels->second.close();
  state.channel = std::move(channels->first);
  const auto folder = state.await(RecorderMessage::Kind::started);
  if (!folder) {
    state.channel.close();
    return fail("the recorder did not start");
  }

  setenv(ring::socket_variable, listener->name().c_str(), 1);
  instrument::set_recorder(listener->name());
  return *folder;
}

std::string finish(int exit_code, const std::string& error_text) {
  State& state = State::get();
  const std::lock_guard lock(state.mutex);
  if (!state.channel.is_open()) return "";
  instrument::set_recorder("");
  unsetenv(ring::socket_variable);
  Farewell farewell{
      usage_so_far(),
      error_text.substr(error_text.size() - std::min<size_t>(error_text.size(), 64 << 10))};
  farewell.exit.exit_code = exit_code;
  farewell.exit.user_time -= state.at_start.user_time;
  farewell.exit.system_time -= state.at_start.system_time;
  state.channel.send(wire::encode(farewell));
  const auto verdict = state.await(RecorderMessage::Kind::verdict);
  state.channel.close();
  return verdict.value_or(
      "gpuwhy: warning: the recorder gave no verdict. "
      "`gpuwhy report` can judge what it wrote.\n");
}

void set_error_text(const std::string& text) { State::get().error_text = text; }

}  // namespace gpuwhy::own_recorder
