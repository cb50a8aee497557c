#pragma once

#include "base/clock.h"
#include "net/address.h"

namespace gpuwhy::net {

// The body of `url`'s path followed by `rest`. Only the resolver can take longer than `patience`.
// It follows no redirect and uses no proxy, so the token goes nowhere else.
Result<std::string> get(const Url& url, const std::string& rest, const std::string& token,
                        Nanos patience, size_t most_bytes);

// The first line of a file, without the white space and byte-order mark that editors add.
Result<std::string> read_token(const std::string& path);

}  // namespace gpuwhy::net
