#include "record/relay.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/helper_process.h"

namespace gpuwhy {
namespace {

constexpr int pipe_bytes = 256 << 10;

bool lead_to_one_place(int first, int second) {
  struct stat a{};
  struct stat b{};
  return fstat(first, &a) == 0 && fstat(second, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

}  // namespace

std::vector<std::vector<int>> output_groups(const std::vector<int>& closed) {
  std::vector<std::vector<int>> groups;
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (std::ranges::find(closed, fd) != closed.end()) continue;
    if (groups.empty() || !lead_to_one_place(STDOUT_FILENO, fd)) groups.emplace_back();
    groups.back().push_back(fd);
  }
  return groups;
}

Result<std::unique_ptr<Relay>> Relay::create(std::vector<int> targets) {
  auto tap = OutputTap::create();
  if (!tap) return fail(tap.error());
  auto relay = std::make_unique<Relay>(std::move(targets), std::move(*tap));
  if (isatty(relay->destination()) != 0) {
    auto terminal = TerminalProxy::create(relay->destination(), relay->job_end_);
    if (!terminal) return fail(terminal.error());
    relay->terminal_ = std::move(*terminal);
    return relay;
  }
  auto pipe = make_pipe();
  if (!pipe) return fail(pipe.error());
  relay->pipe_ = std::move(pipe->read_end);
  relay->job_end_ = std::move(pipe->write_end);
  fcntl(relay->pipe_.get(), F_SETFL, O_NONBLOCK);
  fcntl(relay->pipe_.get(), F_SETPIPE_SZ, pipe_bytes);
  return relay;
}

Relay::Relay(std::vector<int> targets, OutputTap tap)
    : targets_(std::move(targets)), tap_(std::move(tap)) {}

Relay::~Relay() { join(); }

void Relay::connect_job() const {
  for (const int target : targets_) dup2(job_end_.get(), target);
}

bool Relay::serves(int target) const { return std::ranges::count(targets_, target) > 0; }

void Relay::start(const Doorbell& finished) {
  job_end_.close();
  thread_ = std::thread([this, &finished] {
    pump();
    finished_ = true;
    finished.ring();
  });
}

void Relay::finish() {
  finishing_ = true;
  wake_.ring();
}

void Relay::join() {
  if (thread_.joinable()) thread_.join();
}

void Relay::hand_over() {
  if (ended_) return;
  std::vector<int> kept{source(), destination(), wake_.fd(), tap_.doorbell_fd()};
  if (terminal_) kept.push_back(terminal_->keyboard_fd());
  start_helper({"gpuwhy-relay", kept}, [this](Channel&) {
    finishing_ = false;
    wake_.clear();
    pump();
  });
}

void Relay::copy_window_size() const {
  if (terminal_) terminal_->copy_size();
}

std::optional<std::string> Relay::loss() const {
  if (lost_bytes_ == 0) return std::nullopt;
  return fmt::format("{} bytes of the job's output could not be written: {}", lost_bytes_,
                     errno_text(write_error_));
}

void Relay::pump() {
  // Once the job has ended, all that it wrote is within one pipeful. More is a descendant's.
  size_t moved_since_end = 0;
  while (moved_since_end <= size_t{4} * pipe_bytes) {
    const bool finishing = finishing_;
    size_t moved = 0;
    const Step step = move_once(moved);
    if (finishing) moved_since_end += moved;
    if (step == Step::would_block && finishing) return;
    if (step == Step::ended || (step == Step::would_block && !wait_for_output())) {
      // Each side now sees what it would have seen of the other: EPIPE, or the end of the stream.
      ended_ = true;
      pipe_.close();
      const Fd null(open("/dev/null", O_WRONLY | O_CLOEXEC));
      if (!terminal_ && !serves(STDERR_FILENO)) dup2(null.get(), STDOUT_FILENO);
      return;
    }
  }
}

Relay::Step Relay::move_once(size_t& moved) {
  const std::span<char> space = tap_.space();
  const ssize_t size =
      terminal_ ? terminal_->read(space) : read(pipe_.get(), space.data(), space.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return Step::would_block;
  if (size <= 0) return Step::ended;
  moved = size;
  tap_.commit(moved);
  mid_line_ = space[moved - 1] != '\n';
  const int error = write_all(destination(), {space.data(), moved});
  if (error == EPIPE || error == ECONNRESET) return Step::ended;
  // A full disk or a closed terminal would not have killed the job, and SIGPIPE would.
  if (error != 0) {
    write_error_ = error;
    lost_bytes_ += moved;
  }
  return Step::moved;
}

// False when the destination's reader has gone.
bool Relay::wait_for_output() {
  const bool keyboard_paused = now() < keyboard_paused_until_;
  std::array<pollfd, 4> events{{
      {source(), POLLIN, 0},
      {wake_.fd(), POLLIN, 0},
      {terminal_ ? -1 : destination(), 0, 0},
      {terminal_ && !keyboard_paused ? terminal_->keyboard_fd() : -1, POLLIN, 0},
  }};
  poll(events.data(), events.size(), keyboard_paused ? millis_until(keyboard_paused_until_) : -1);
  if (terminal_ && events[3].revents != 0) {
    terminal_->copy_modes();  // any that were set while we were in the background
    terminal_->pass_input();
    // Input that nobody reads stays readable, and must not make us spin.
    keyboard_paused_until_ = now() + (terminal_->has_custom_modes() ? 10ms : 200ms);
  }
  return (events[2].revents & (POLLERR | POLLHUP)) == 0;
}

}  // namespace gpuwhy
