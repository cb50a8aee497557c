#pragma once

#include <string>

#include "gpuwhy/export.h"

namespace gpuwhy {

// Records this process and its children from the inside, as `gpuwhy run` would from the outside,
// for as long as it lives. Where a recording is already going on, it joins that one.
// It sets an environment variable for the children, so make it while no other thread reads any.
class GPUWHY_API Recording {
 public:
  // Throws std::runtime_error if the gpuwhy program cannot be found or started.
  explicit Recording(const std::string& parent_folder = "gpuwhy-runs");
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();  // prints the verdict on standard error, unless `finish` has taken it

  // The run's own folder; empty if it joined another recording.
  const std::string& folder() const { return folder_; }

  // Ends it, and returns the verdict as text. `error_text` is explained as a job's output would be.
  std::string finish(int exit_code = 0, const std::string& error_text = "");

 private:
  std::string folder_;
  bool owns_recorder_ = false;
};

}  // namespace gpuwhy
