#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "gpuwhy/events.h"

namespace gpuwhy {

// A callback that can be cancelled from anywhere, itself included.
class Subscriber {
 public:
  explicit Subscriber(std::function<void(const Event&)> callback)
      : callback_(std::move(callback)) {}

  // Returns what the callback threw, if anything.
  std::optional<std::string> call(const Event& event);
  void cancel();

 private:
  std::function<void(const Event&)> callback_;
  std::mutex mutex_;
  std::condition_variable idle_;
  int calls_in_progress_ = 0;
  bool cancelled_ = false;
};

// Tells every subscriber to errors, and marks the timeline.
void publish_error(const Event& error, const char* message);

}  // namespace gpuwhy
