#pragma once

#include "record/recorder.h"

namespace gpuwhy {

// Runs the job under a recorder, and ends this process as the job ended. It only relays output and
// signals, so that the job outlives any failure of the recorder, the probe or the disk.
// Without `relay_output` the job gets our standard output and error untouched.
[[noreturn]] void supervise(const RecordOptions& options, bool relay_output);

}  // namespace gpuwhy
