#pragma once

#include <string>

#include "base/result.h"

// The recorder of a program that records itself. There is at most one in a process.
namespace gpuwhy::own_recorder {

// Children are told through the environment, which is unsafe to change while other threads read it.
enum class Reach : uint8_t { children_too, this_process };

// Returns the run's folder.
Result<std::string> start(const std::string& parent_folder, Reach reach = Reach::children_too);

// Returns the verdict as text; nothing if this process has no recorder.
std::string finish(int exit_code, const std::string& error_text);

// For the recording that GPUWHY_RECORD started, which ends with the process.
void set_error_text(const std::string& text);

}  // namespace gpuwhy::own_recorder
