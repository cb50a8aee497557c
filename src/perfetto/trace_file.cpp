#include "perfetto/trace_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "perfetto/compressor.h"
#include "perfetto/fields.h"

namespace gpuwhy::perfetto {
namespace {

constexpr size_t segment_bytes = size_t{256} << 10;
constexpr size_t cover_bytes = 11;
static_assert(6 * segment_bytes < changing_tail_bytes);

void append_wide_varint(std::string& bytes, size_t value) {
  for (int shift = 0; shift < 28; shift += 7) {
    bytes += static_cast<char>((value >> shift & 0x7f) | (shift < 21 ? 0x80 : 0));
  }
}

// The head of a packet that readers ignore, and whose body is the next `hidden` bytes of the file.
std::string cover(size_t hidden) {
  std::string head;
  protozero::add_varint_to_buffer(&head, field::trace::packet << 3 | 2);
  append_wide_varint(head, hidden + 6);
  protozero::add_varint_to_buffer(&head, field::packet::synchronization_marker << 3 | 2);
  append_wide_varint(head, hidden);
  return head;
}

flock whole_file(short type) { return {.l_type = type, .l_whence = SEEK_SET}; }

// Detail is compressed for speed, and the rest for size.
std::string compress_packets(std::string_view packets, bool is_detail) {
  std::string out;
  Compressor(is_detail ? Compressor::Aim::speed : Compressor::Aim::size)
      .compress(packets, is_detail, out);
  return out;
}

Result<> as_result(int error) { return error == 0 ? Result<>() : fail(errno_text(error)); }

}  // namespace

Result<TraceFile> TraceFile::create(const std::string& path) {
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) return fail_with_errno("cannot create " + path);
  // Not an OFD lock, which a forked probe would keep alive.
  flock lock = whole_file(F_WRLCK);
  fcntl(file.get(), F_SETLK, &lock);
  return TraceFile(std::move(file));
}

bool is_being_written(int fd) {
  flock lock = whole_file(F_RDLCK);
  return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

Result<> TraceFile::append(std::string_view packets) {
  int error = 0;
  if (size_ == 0) {
    error = append_raw(packets);  // stays plain, so that the format's version can be seen
  } else if (packets.size() >= segment_bytes) {
    error = compress_segment();
    if (error == 0) error = append_raw(compress_packets(packets, false));
  } else if (!packets.empty()) {
    if (segment_.empty()) error = open_segment();
    if (error == 0) error = append_raw(packets);
    if (error == 0) segment_ += packets;
    if (error == 0 && segment_.size() >= segment_bytes) error = compress_segment();
  }
  return as_result(error);
}

Result<> TraceFile::append_skippable(std::string_view packets) {
  if (packets.size() < segment_bytes / 8) return append(packets);
  // A short segment is left plain, since the syncs of compressing it would hold up the stream.
  if (segment_.size() < segment_bytes / 4) segment_.clear();
  const size_t start = size_;
  int error = compress_segment();
  if (error == 0) error = append_raw(compress_packets(packets, true));
  // Starts the disk on it, so that the next sync is short.
  sync_file_range(file_.get(), static_cast<off_t>(start / 4096 * 4096), 0, SYNC_FILE_RANGE_WRITE);
  return as_result(error);
}

Result<> TraceFile::append_file(const std::string& path) {
  const Fd other(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!other) return fail_with_errno(path);
  segment_.clear();
  std::string block(1 << 20, '\0');
  while (true) {
    const ssize_t size = read(other.get(), block.data(), block.size());
    if (size <= 0) return as_result(size == 0 ? 0 : errno);
    if (const int error = append_raw({block.data(), static_cast<size_t>(size)}))
      return as_result(error);
  }
}

void TraceFile::sync() const { fdatasync(file_.get()); }

int TraceFile::write_at(size_t offset, std::string_view bytes) const {
  if (lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET) < 0) return errno;
  const int error = write_all(file_.get(), bytes);
  if (after_each_write) after_each_write();
  return error;
}

int TraceFile::append_raw(std::string_view bytes) {
  const int error = write_at(size_, bytes);
  if (error == 0) {
    size_ += bytes.size();
    return 0;
  }
  return ftruncate(file_.get(), static_cast<off_t>(size_)) == 0 ? error : errno;
}

// A segment starts with a marker: a cover that hides nothing. It lies within one sector, so that
// rewriting it is atomic.
int TraceFile::open_segment() {
  constexpr size_t sector = 512;
  std::string bytes = size_ % sector + cover_bytes > sector ? cover(0) : "";
  marker_offset_ = size_ + bytes.size();
  return append_raw(bytes + cover(0));
}

// Each step leaves exactly one copy of the segment in view:
//   marker plain                         at the start
//   marker plain [deflated]              a hidden copy is appended
//   [marker plain] deflated              the marker hides the plain one, and shows the copy
//   [marker deflated cover ...] deflated a second copy is written where nobody reads
//   marker deflated [... deflated]       the marker is restored, and the file is cut
int TraceFile::compress_segment() {
  if (segment_.empty()) return 0;
  const std::string plain = std::exchange(segment_, {});
  const std::string deflated = compress_packets(plain, false);
  if (deflated.size() + cover_bytes > plain.size()) return 0;
  const size_t body = marker_offset_ + cover_bytes;

  int error = append_raw(cover(deflated.size()) + deflated);
  const auto then_write = [&](size_t offset, std::string_view bytes) {
    sync();  // or the disk may reorder the steps
    if (error == 0) error = write_at(offset, bytes);
  };
  then_write(marker_offset_, cover(plain.size() + cover_bytes));
  then_write(body, deflated + cover(plain.size()));
  then_write(marker_offset_, cover(0));
  if (error != 0) return error;
  sync();
  size_ = body + deflated.size();
  return ftruncate(file_.get(), static_cast<off_t>(size_)) == 0 ? 0 : errno;
}

}  // namespace gpuwhy::perfetto
