#pragma once

#include <string>

#include "base/result.h"

// The recorder of a program that records itself. There is at most one in a process.
namespace gpuwhy::own_recorder {

// The gpuwhy program that was installed with this library, or else the one on the PATH.
std::string find_program();

// Returns the run's folder.
Result<std::string> start(const std::string& parent_folder);

// Returns the verdict as text; nothing if this process has no recorder.
std::string finish(int exit_code, const std::string& error_text);

// For the recording that GPUWHY_RECORD started, which ends with the process.
void set_error_text(const std::string& text);

}  // namespace gpuwhy::own_recorder
