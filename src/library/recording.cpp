#include "gpuwhy/recording.h"

#include <unistd.h>

#include <exception>
#include <stdexcept>

#include "base/fd.h"
#include "instrument/instrument.h"
#include "library/own_recorder.h"

namespace gpuwhy {

Recording::Recording(const std::string& parent_folder) {
  if (instrument::has_recorder()) return;
  const auto folder = own_recorder::start(parent_folder);
  if (!folder) throw std::runtime_error("gpuwhy cannot record: " + folder.error());
  folder_ = *folder;
  owns_recorder_ = true;
}

Recording::~Recording() {
  write_all(STDERR_FILENO, finish(std::uncaught_exceptions() > 0 ? 1 : 0));
}

std::string Recording::finish(int exit_code, const std::string& error_text) {
  return std::exchange(owns_recorder_, false) ? own_recorder::finish(exit_code, error_text) : "";
}

}  // namespace gpuwhy
