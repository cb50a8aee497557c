#pragma once

#include <string>
#include <vector>

#include "base/result.h"

// The gpuwhy program does what a shared library cannot.
namespace gpuwhy {

// The one that was installed with this library, or else the one on the PATH.
std::string find_program();

// Runs it to its end. Each descriptor of ours, the first of a pair, is given to it as the second.
Result<> run_program(std::vector<std::string> arguments,
                     const std::vector<std::pair<int, int>>& descriptors);

}  // namespace gpuwhy
