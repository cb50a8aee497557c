#pragma once

#include "backends/backend.h"

namespace gpuwhy::drm {

// `vendor` is amd or intel.
Discovery discover(const Roots& roots, const std::string& vendor);

}  // namespace gpuwhy::drm
