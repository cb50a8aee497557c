#pragma once

#include <string>
#include <vector>

#include "model/failure.h"

namespace gpuwhy {

// At most three actions that fit the failure's cause, framework and device.
std::vector<std::string> memory_advice(const Failure& failure, bool cap_binds);

}  // namespace gpuwhy
