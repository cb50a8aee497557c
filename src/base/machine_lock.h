#pragma once

#include <string_view>

#include "base/fd.h"

// Advisory locks that every user of a machine shares, or of a container if it has its own network.
// They are names in the abstract socket namespace, so they need no folder that all may write, and
// end with their process.
namespace gpuwhy {

// No descriptor if it is taken.
Fd try_lock(std::string_view name);

bool is_locked(std::string_view name);

}  // namespace gpuwhy
