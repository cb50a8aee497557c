#pragma once

#include <optional>
#include <string>

#include "model/reading.h"

namespace gpuwhy::drm {

// Trimmed, and without the NULs that pad some captures.
std::optional<std::string> read_text(const std::string& path);

// The number that the file starts with, times `scale`.
Reading read_number(const std::string& path, double scale = 1);

// The first that is not unsupported.
Reading first_of(std::initializer_list<Reading> readings);

// Drivers give 0 for a limit that is not set.
Reading unless_zero(const Reading& reading);

}  // namespace gpuwhy::drm
