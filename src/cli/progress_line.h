#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "base/parallel.h"

namespace gpuwhy::cli {

// While it lives, shows how far the work has got, if standard error is a terminal and the command
// has been running for a second.
class ProgressLine {
 public:
  explicit ProgressLine(std::string activity);
  ~ProgressLine();

  WorkMeter meter;

 private:
  void show_until_stopped();

  std::string activity_;
  std::mutex mutex_;
  std::condition_variable stopped_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace gpuwhy::cli
