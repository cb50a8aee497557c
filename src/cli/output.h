#pragma once

#include <unistd.h>

#include <string_view>

#include "base/fd.h"
#include "base/text.h"

namespace gpuwhy::cli {

inline void complain(std::string_view message) {
  write_all(STDERR_FILENO, "gpuwhy: " + printable(message) + "\n");
}

// False, after saying why, if standard output refused it.
inline bool print(std::string_view data) {
  const int error = write_all(STDOUT_FILENO, data);
  if (error != 0 && error != EPIPE) complain("cannot write the output: " + errno_text(error));
  return error == 0;
}

}  // namespace gpuwhy::cli
