#pragma once

#include <memory>
#include <string>

#include "base/result.h"

struct addrinfo;

namespace gpuwhy::net {

struct Address {
  std::string host;  // without an IPv6 address's brackets
  std::string port;

  std::string to_string() const;
};

// HOST, HOST:PORT, [::1]:PORT or :PORT.
Result<Address> parse_address(std::string_view text, std::string_view usual_port);

struct Url {
  Address address;
  std::string path;  // with no final slash
};

// With or without http://.
Result<Url> parse_url(std::string_view text, std::string_view usual_port);

// It may block for as long as the resolver does.
Result<std::shared_ptr<addrinfo>> resolve(const Address& address);

std::string percent_encode(std::string_view text);

}  // namespace gpuwhy::net
