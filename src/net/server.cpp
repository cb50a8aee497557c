#include "net/server.h"

#include <netdb.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace gpuwhy::net {
namespace {

constexpr Nanos request_patience = 3s;
constexpr Nanos answer_patience = 10s;

// Some descriptors must be left for the probe.
size_t most_connections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<size_t>(files.rlim_cur / 2, 1, 256);
}

bool must_wait() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Result<Server> Server::listen_on(const Address& address) {
  const std::string failure = "cannot listen on " + address.to_string();
  const auto found = resolve({address.host.empty() ? "0.0.0.0" : address.host, address.port});
  if (!found) return fail(failure + ": " + found.error());
  const addrinfo& first = **found;
  Server server;
  server.listener_ = Fd(socket(first.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int fd = server.listener_.get();
  const int on = 1;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(fd, first.ai_addr, first.ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0)
    return fail_with_errno(failure);

  socklen_t size = first.ai_addrlen;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getsockname(fd, first.ai_addr, &size);
  getnameinfo(first.ai_addr, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  server.address_ = {host.data(), port.data()};
  return server;
}

// A few at a time, so that a flood cannot push out a client before it has been heard.
void Server::accept_new() {
  static const size_t most = most_connections();
  for (size_t taken = 0; taken <= most / 8; ++taken) {
    Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) return;
    if (connections_.size() >= most) {
      const auto idle = std::ranges::find(connections_, false, &Connection::is_answered);
      const bool is_recent =
          idle == connections_.end() ||
          static_cast<size_t>(std::distance(idle, connections_.end())) < most / 2;
      connections_.erase(is_recent ? connections_.begin() : idle);
    }
    connections_.push_back({std::move(socket), now() + request_patience});
  }
}

// False when it is done with.
bool Server::advance(Connection& connection, const Handler& handler) {
  const int fd = connection.socket.get();
  if (connection.unsent.empty()) {
    std::array<char, largest_request_bytes + 1> block;
    const ssize_t size = recv(fd, block.data(), block.size(), 0);
    if (size <= 0) return size < 0 && must_wait();
    // Closing with bytes unread would reset the connection, and the client would lose its answer.
    if (connection.is_answered) return true;
    const auto request = parse_request(connection.received.append(block.data(), size));
    if (request && !*request) return true;
    connection.unsent = request ? serialise(handler(**request), (*request)->method != "HEAD")
                                : serialise(request.error(), true);
    connection.received = std::string();
    connection.is_answered = true;
    connection.deadline = now() + answer_patience;
  }
  const ssize_t sent = send(fd, connection.unsent.data(), connection.unsent.size(), MSG_NOSIGNAL);
  if (sent < 0) return must_wait();
  connection.unsent.erase(0, sent).shrink_to_fit();
  if (!connection.unsent.empty()) return true;
  connection.deadline = now() + 1s;
  return shutdown(fd, SHUT_WR) == 0;
}

void Server::serve(const Handler& handler, const std::vector<int>& also, Nanos deadline) {
  std::vector<pollfd> events{{listener_.get(), POLLIN, 0}};
  for (const Connection& connection : connections_) {
    events.push_back({connection.socket.get(),
                      static_cast<short>(connection.unsent.empty() ? POLLIN : POLLOUT), 0});
    deadline = std::min(deadline, connection.deadline);
  }
  for (const int fd : also) events.push_back({fd, POLLIN, 0});
  poll(events.data(), events.size(), millis_until(deadline));

  auto event = events.begin();
  for (auto connection = connections_.begin(); connection != connections_.end();) {
    const bool goes_on = (++event)->revents == 0 || advance(*connection, handler);
    connection = goes_on && now() < connection->deadline ? std::next(connection)
                                                         : connections_.erase(connection);
  }
  if (events[0].revents != 0) accept_new();
}

}  // namespace gpuwhy::net
