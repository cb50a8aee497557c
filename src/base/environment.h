#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace gpuwhy {

inline std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

inline std::string scratch_folder() {
  const std::string folder = environment_variable("TMPDIR").value_or("");
  return folder.empty() ? "/tmp" : folder;
}

}  // namespace gpuwhy
