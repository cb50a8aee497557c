#include "net/client.h"

#include <fmt/core.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/fd.h"
#include "base/files.h"
#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "net/http.h"

namespace gpuwhy::net {
namespace {

Result<Fd> connect_to(const Address& address, Nanos deadline) {
  const auto found = resolve(address);
  if (!found) return fail(found.error());
  int error = 0;
  for (const addrinfo* one = found->get(); one != nullptr; one = one->ai_next) {
    Fd connection(socket(one->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    error = connect(connection.get(), one->ai_addr, one->ai_addrlen) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
      pollfd writable{connection.get(), POLLOUT, 0};
      socklen_t size = sizeof error;
      error = ETIMEDOUT;
      if (poll(&writable, 1, millis_until(deadline)) > 0)
        getsockopt(connection.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
    if (error == 0) return connection;
  }
  return fail(errno_text(error));
}

Result<std::string> body_of(Response response) {
  if (response.status == 200) return std::move(response.body);
  if (response.status == 401) return fail("it wants another token (--token-file)");
  return fail(fmt::format("it answered {}: {}", response.status,
                          shorten(printable(trim(response.body.substr(0, 400))), 120)));
}

}  // namespace

Result<std::string> get(const Url& url, const std::string& rest, const std::string& token,
                        Nanos patience, size_t most_bytes) {
  const Nanos deadline = now() + patience;
  const auto connection = connect_to(url.address, deadline);
  if (!connection) return fail(connection.error());
  const std::string request = fmt::format(
      "GET {}{} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n{}\r\n", url.path, rest,
      url.address.to_string(), token.empty() ? "" : "Authorization: Bearer " + token + "\r\n");
  if (send(connection->get(), request.data(), request.size(), MSG_NOSIGNAL) < 0)
    return fail(errno_text());

  std::string received;
  std::string block(64 << 10, '\0');
  while (received.size() <= most_bytes) {
    // The server has been asked to close, so the answer is parsed once; or if it will not, at the
    // end.
    const bool is_late = now() >= deadline || !wait_readable(connection->get(), deadline);
    const ssize_t size = is_late ? 0 : recv(connection->get(), block.data(), block.size(), 0);
    if (size < 0) return fail(errno_text());
    received.append(block.data(), size);
    if (size > 0) continue;
    auto response = parse_response(received, !is_late);
    if (!response) return fail(response.error());
    return *response ? body_of(std::move(**response))
                     : fail("no answer in " + format_duration(patience));
  }
  return fail("its answer is over " + format_bytes(static_cast<double>(most_bytes)));
}

Result<std::string> read_token(const std::string& path) {
  if (path.empty()) return "";
  const auto content = read_small_file(path);
  if (!content) return fail_with_errno("cannot read " + path);
  const std::string_view token =
      trim(std::string_view(*content).substr(content->starts_with("\xef\xbb\xbf") ? 3 : 0));
  const bool is_word = std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; });
  if (token.empty() || !is_word || token.size() > 4096)
    return fail(path + " must hold a token: one word of ASCII, of at most 4096 characters");
  return std::string(token);
}

}  // namespace gpuwhy::net
