#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <thread>
#include <vector>

#include "base/channel.h"

namespace gpuwhy {

struct HelperOptions {
  const char* name;           // as ps shows it; at most 15 characters
  std::vector<int> kept_fds;  // every other descriptor is closed, or points to /dev/null
  bool own_session = true;    // out of reach of the terminal and of signals to our group
};

struct Helper {
  pid_t pid = -1;
  Channel channel;

  // Closes the channel, and waits a moment to reap it: a container's first process often reaps no
  // orphan. False if it is still there.
  bool dismiss();
};

// Forks a process that runs `body` and exits. It blocks every signal that can be blocked, since
// schedulers signal all of a job's processes, so `body` must return when its channel closes.
// The caller must have only one thread.
Result<Helper> start_helper(const HelperOptions& options,
                            const std::function<void(Channel&)>& body);

// What `start_helper` does in its child, for a process that was started another way.
void become_helper(const HelperOptions& options);

// Lets helpers replace the command line that they inherit, so that `pkill -f train.py` misses them
// and no copy of the user's arguments stays on show.
void allow_helper_titles(int argc, char** argv);

// Blocks every signal in this thread and those it starts, and returns the mask that was in force.
sigset_t block_all_signals();

// A thread that takes none of the signals meant for the program around it.
std::thread quiet_thread(std::function<void()> body);

}  // namespace gpuwhy
