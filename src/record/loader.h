#pragma once

#include <string>

#include "base/result.h"
#include "model/run.h"

namespace gpuwhy {

// Reads a finished, live or torn recording. Whatever could not be read is counted in its notes.
Result<Run> load_recording(const std::string& path);

}  // namespace gpuwhy
