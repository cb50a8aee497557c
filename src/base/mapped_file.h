#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace gpuwhy {

// A file's bytes, read in place. Copies share the mapping.
class MappedFile {
 public:
  MappedFile() = default;
  static Result<MappedFile> map(int fd);

  std::string_view bytes() const { return {start_.get(), size_}; }

  // Stops counting the pages read so far as ours. They stay readable.
  void release_pages() const;

 private:
  std::shared_ptr<char> start_;
  size_t size_ = 0;
};

// A file with no name, for what is too large to keep in memory.
class ScratchFile {
 public:
  static Result<ScratchFile> create(const std::string& folder);

  void append(std::string_view bytes);
  size_t size() const { return written_ + pending_.size(); }

  // Also tells of any earlier failure to write.
  Result<int> flushed_fd();

 private:
  ScratchFile(Fd file, std::string folder) : file_(std::move(file)), folder_(std::move(folder)) {}
  void flush();

  Fd file_;
  std::string folder_;
  std::string pending_;
  size_t written_ = 0;
  int error_ = 0;
};

}  // namespace gpuwhy
