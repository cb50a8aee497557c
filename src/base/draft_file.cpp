#include "base/draft_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

namespace gpuwhy {

Result<DraftFile> DraftFile::create(const std::string& path) {
  DraftFile file;
  file.path_ = path;
  file.draft_ = path + "." + std::to_string(now().count()) + ".tmp";
  file.file_ = Fd(open(file.draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file.file_) return fail_with_errno("cannot write " + path);
  return file;
}

DraftFile::~DraftFile() {
  if (file_) unlink(draft_.c_str());
}

bool DraftFile::write(std::string_view bytes) {
  if (error_ == 0) error_ = write_all(file_.get(), bytes);
  return error_ == 0;
}

Result<> DraftFile::commit() {
  // NFS tells of a full disk only when a descriptor is closed.
  if (error_ == 0 && close(dup(file_.get())) != 0) error_ = errno;
  if (error_ == 0 && rename(draft_.c_str(), path_.c_str()) != 0) error_ = errno;
  if (error_ != 0) return fail_with_errno("cannot write " + path_, error_);
  file_.close();
  return {};
}

}  // namespace gpuwhy
