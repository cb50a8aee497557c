#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "record/output_tap.h"
#include "record/terminal_proxy.h"

namespace gpuwhy {

// Carries one output stream from the job to where it was bound, byte for byte, on its own thread.
class Relay {
 public:
  // `targets` are the job's descriptors that it serves: 1, 2, or both when they lead to one place,
  // which keeps their order.
  static Result<std::unique_ptr<Relay>> create(std::vector<int> targets);
  Relay(std::vector<int> targets, OutputTap tap);
  ~Relay();

  // Between fork and exec.
  void connect_job() const;

  // Rings `finished` once `finish` has been called and all that the job wrote is delivered.
  void start(const Doorbell& finished);
  void finish();
  bool is_finished() const { return finished_; }
  void join();

  // After every relay's `join`. If a process that the job left behind can still write, a helper
  // goes on relaying for it.
  void hand_over();

  void copy_window_size() const;
  OutputTap& tap() { return tap_; }
  bool serves(int target) const;
  bool ended_mid_line() const { return mid_line_; }

  // What the destination refused, once finished.
  std::optional<std::string> loss() const;

 private:
  enum class Step : uint8_t { moved, would_block, ended };

  int source() const { return terminal_ ? terminal_->fd() : pipe_.get(); }
  int destination() const { return targets_.back(); }
  void pump();
  Step move_once(size_t& moved);
  bool wait_for_output();

  std::vector<int> targets_;
  OutputTap tap_;
  Fd job_end_;
  Fd pipe_;
  std::optional<TerminalProxy> terminal_;
  Nanos keyboard_paused_until_{};
  std::thread thread_;
  Doorbell wake_;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> finished_ = false;
  std::atomic<bool> mid_line_ = false;
  bool ended_ = false;
  uint64_t lost_bytes_ = 0;
  int write_error_ = 0;
};

// The groups of standard output and error that each need one relay. A closed one needs none.
std::vector<std::vector<int>> output_groups(const std::vector<int>& closed);

}  // namespace gpuwhy
