#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/fd.h"

namespace gpuwhy {

// Whole messages between two of our processes. Receiving never waits past its deadline.
class Channel {
 public:
  Channel() = default;
  explicit Channel(int socket) : socket_(socket) {}
  static Result<std::pair<Channel, Channel>> make_pair();

  int fd() const { return socket_.get(); }
  bool is_open() const { return static_cast<bool>(socket_); }
  void close() { socket_.close(); }

  // False if the other side has gone.
  bool send(std::string_view message) const;

  // Nothing at the deadline, or once the other side has gone, which closes the channel.
  std::optional<std::string> receive(Nanos deadline);
  std::optional<std::string> receive();

 private:
  std::optional<std::string> take_whole_message();

  Fd socket_;
  std::string received_;
};

}  // namespace gpuwhy
