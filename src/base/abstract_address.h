#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string_view>

namespace gpuwhy {

// A socket's address in the abstract namespace, which leaves no file.
struct AbstractAddress {
  explicit AbstractAddress(std::string_view name)
      : size(offsetof(sockaddr_un, sun_path) + 1 +
             name.copy(&socket.sun_path[1], sizeof socket.sun_path - 1)) {}
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&socket); }

  sockaddr_un socket{.sun_family = AF_UNIX};
  socklen_t size;
};

}  // namespace gpuwhy
