#pragma once

#include <cerrno>
#include <string>
#include <system_error>
#include <tl/expected.hpp>

namespace gpuwhy {

// A value, or a message for the user that names the cause.
template <class T = void>
using Result = tl::expected<T, std::string>;

inline tl::unexpected<std::string> fail(std::string message) {
  return tl::unexpected(std::move(message));
}

inline std::string errno_text(int code = errno) { return std::generic_category().message(code); }

inline tl::unexpected<std::string> fail_with_errno(const std::string& what, int code = errno) {
  return fail(what + ": " + errno_text(code));
}

}  // namespace gpuwhy
