#pragma once

#include <string_view>
#include <utility>

#include "base/clock.h"
#include "base/result.h"

namespace gpuwhy {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd() { close(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  void close();

 private:
  int number_ = -1;
};

struct Pipe {
  Fd read_end;
  Fd write_end;
};

Result<Pipe> make_pipe();

// Returns 0 or an errno. Waits if the descriptor is non-blocking and full.
int write_all(int fd, std::string_view bytes);

// True when a read would not block, which includes the end of the stream.
bool wait_readable(int fd, Nanos deadline);

// A flag that poll() can wait for, across threads and fork.
class Doorbell {
 public:
  Doorbell();
  int fd() const { return fd_.get(); }
  void ring() const;
  void clear() const;

 private:
  Fd fd_;
};

}  // namespace gpuwhy
