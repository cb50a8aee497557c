#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "model/series.h"

namespace gpuwhy::pjrt {

struct Profile {
  std::string xspace;
  Span extent;  // in Unix time; it covers the session and every event
  bool has_device = false;
  std::vector<std::string> complaints;  // the errors and warnings within it
};

// Does to a plugin's output what JAX does before saving it, and XProf relies on: times count from
// the session's start, which a plane of its own then gives. `session` is in Unix time.
Result<Profile> normalise(std::string_view raw, Span session, const std::string& hostname);

}  // namespace gpuwhy::pjrt
