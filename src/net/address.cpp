#include "net/address.h"

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>

#include "base/strings.h"

namespace gpuwhy::net {

std::string Address::to_string() const {
  return (contains(host, ":") ? "[" + host + "]" : host) + ":" + port;
}

Result<Address> parse_address(std::string_view text, std::string_view usual_port) {
  const size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const std::string_view port =
      colon == std::string_view::npos ? usual_port : text.substr(colon + 1);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  if (!parse_number<uint16_t>(port) || (!is_bracketed && contains(host, ":")))
    return fail(fmt::format("'{}' is not HOST:PORT", text));
  return Address{std::string(host), std::string(port)};
}

Result<Url> parse_url(std::string_view text, std::string_view usual_port) {
  // A URL that says http and no port means 80, as it does everywhere else.
  if (text.starts_with("http://")) {
    text.remove_prefix(7);
    usual_port = "80";
  }
  if (contains(text, "://"))
    return fail("only http:// is spoken: reach an https server through a tunnel or a local proxy");
  if (contains(text, "@")) return fail("a URL cannot hold a password: use --token-file");
  const size_t slash = std::min(text.find('/'), text.size());
  std::string_view path = text.substr(slash);
  while (path.ends_with('/')) path.remove_suffix(1);
  const auto is_odd = [](char c) { return c <= ' ' || c > '~' || c == '?' || c == '#'; };
  if (slash == 0 || std::ranges::any_of(text, is_odd))
    return fail(fmt::format("'{}' is not a server's URL", text));
  return parse_address(text.substr(0, slash), usual_port).map([&](Address address) {
    return Url{std::move(address), std::string(path)};
  });
}

Result<std::shared_ptr<addrinfo>> resolve(const Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(address.host.c_str(), address.port.c_str(), &hints, &found);
  if (error != 0) return fail(gai_strerror(error));
  return std::shared_ptr<addrinfo>(found, freeaddrinfo);
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text)
    encoded += std::isalnum(c & 0xff) != 0 ? std::string(1, c) : fmt::format("%{:02X}", c & 0xff);
  return encoded;
}

}  // namespace gpuwhy::net
