#pragma once

#include <string>
#include <string_view>

#include "base/fd.h"

namespace gpuwhy {

// A file that appears whole at `commit`, or not at all.
class DraftFile {
 public:
  static Result<DraftFile> create(const std::string& path);
  DraftFile(DraftFile&&) = default;
  ~DraftFile();

  // False after a failure, which `commit` then names.
  bool write(std::string_view bytes);
  Result<> commit();

  const std::string& draft_path() const { return draft_; }

 private:
  DraftFile() = default;

  std::string path_;
  std::string draft_;
  Fd file_;
  int error_ = 0;
};

}  // namespace gpuwhy
