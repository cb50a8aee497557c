#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuwhy {

Result<MappedFile> MappedFile::map(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return fail(errno_text());
  MappedFile file;
  const size_t size = file.size_ = status.st_size;
  if (size == 0) return file;
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);
  if (start == MAP_FAILED) return fail(errno_text());
  file.start_.reset(static_cast<char*>(start), [size](char* mapped) { munmap(mapped, size); });
  return file;
}

void MappedFile::release_pages() const {
  if (start_) madvise(start_.get(), size_, MADV_DONTNEED);
}

// Not O_TMPFILE, which the file systems of clusters lack.
Result<ScratchFile> ScratchFile::create(const std::string& folder) {
  std::string path = folder + "/.gpuwhy-XXXXXX";
  Fd file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) return fail_with_errno("cannot make a scratch file in " + folder);
  unlink(path.c_str());
  return ScratchFile(std::move(file), folder);
}

void ScratchFile::append(std::string_view bytes) {
  pending_ += bytes;
  if (pending_.size() >= 1 << 20) flush();
}

void ScratchFile::flush() {
  if (error_ == 0) error_ = write_all(file_.get(), pending_);
  written_ += pending_.size();
  pending_.clear();
}

Result<int> ScratchFile::flushed_fd() {
  flush();
  if (error_ != 0) return fail_with_errno("cannot write a scratch file in " + folder_, error_);
  return file_.get();
}

}  // namespace gpuwhy
