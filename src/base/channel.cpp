#include "base/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace gpuwhy {

Result<std::pair<Channel, Channel>> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_with_errno("cannot make a socket");
  }
  return std::pair(Channel(ends[0]), Channel(ends[1]));
}

bool Channel::send(std::string_view message) const {
  const size_t size = message.size();
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  frame += message;
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    rest.remove_prefix(sent);
  }
  return true;
}

std::optional<std::string> Channel::receive(Nanos deadline) {
  while (true) {
    if (auto message = take_whole_message()) return message;
    if (!is_open() || !wait_readable(fd(), deadline)) return std::nullopt;
    std::array<char, 32768> block;
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd(), block.data(), block.size()));
    if (size > 0) {
      received_.append(block.data(), size);
    } else {
      close();
    }
  }
}

std::optional<std::string> Channel::receive() {
  std::optional<std::string> message;
  while (!message && is_open()) message = receive(now() + 1h);
  return message;
}

std::optional<std::string> Channel::take_whole_message() {
  size_t size = 0;
  if (received_.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, received_.data(), sizeof size);
  if (received_.size() - sizeof size < size) return std::nullopt;
  std::string message = received_.substr(sizeof size, size);
  received_.erase(0, sizeof size + size);
  return message;
}

}  // namespace gpuwhy
