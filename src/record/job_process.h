#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/job_exit.h"

namespace gpuwhy {

// What this process was started with. Taking it blocks all signals and fills any closed standard
// descriptor; the job gets it all back as it was.
class Inheritance {
 public:
  Inheritance();

  const std::vector<int>& closed_standard_fds() const { return closed_; }

  // Between fork and exec.
  void restore() const;

  // Lets go of standard input and every descriptor above 2, so that when the job closes one, the
  // other end sees it closed.
  void leave_to_job() const;

 private:
  sigset_t mask_;
  struct sigaction child_action_{};
  std::vector<int> closed_;
  std::vector<int> extra_;
};

// Returns once the program is running, or with an errno. `prepare` runs between fork and exec.
tl::expected<pid_t, int> spawn_job(const std::vector<std::string>& command,
                                   const std::function<void()>& prepare);

// Ends this process as the job ended, by the same signal if need be.
[[noreturn]] void exit_like(const JobExit& exit);

}  // namespace gpuwhy
