#pragma once

#include "backends/backend.h"

namespace gpuwhy::nvml {

Discovery discover(const Roots& roots);

}  // namespace gpuwhy::nvml
