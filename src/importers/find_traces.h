#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace gpuwhy {

struct TraceFile {
  std::string path;
  bool is_named = true;  // by the user; one found in a folder may well be no trace
};

struct FoundTraces {
  std::vector<TraceFile> files;
  std::vector<std::string> warnings;
};

// The files themselves, and those in the folders that are named as traces are. Each comes once.
Result<FoundTraces> find_traces(const std::vector<std::string>& paths);

}  // namespace gpuwhy
