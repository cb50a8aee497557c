#pragma once

#include <boost/pfr/core.hpp>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

// Copies plain structs between processes of one binary. It is no storage format.
namespace gpuwhy::wire {

template <class T>
concept Sequence = requires(T sequence) { sequence.resize(0); };

template <class T>
concept Optional = requires(T optional) { optional.reset(); };

// Calls `bytes(address, size)` on every trivially copyable part, resizing when it is reading.
template <class T, class Bytes>
void visit_parts(T& value, Bytes& bytes) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    bytes(&value, sizeof value);
  } else if constexpr (Sequence<std::remove_const_t<T>>) {
    size_t size = value.size();
    bytes(&size, sizeof size);
    if constexpr (!std::is_const_v<T>) value.resize(size);
    for (auto& element : value) visit_parts(element, bytes);
  } else if constexpr (Optional<std::remove_const_t<T>>) {
    bool present = value.has_value();
    bytes(&present, sizeof present);
    if constexpr (!std::is_const_v<T>) {
      if (present) value.emplace();
    }
    if (value) visit_parts(*value, bytes);
  } else {
    boost::pfr::for_each_field(value, [&](auto& field) { visit_parts(field, bytes); });
  }
}

template <class T>
std::string encode(const T& value) {
  std::string message;
  auto append = [&](const void* part, size_t size) {
    message.append(static_cast<const char*>(part), size);
  };
  visit_parts(value, append);
  return message;
}

// `message` must come from encode<T>.
template <class T>
T decode(std::string_view message) {
  T value{};
  auto take = [&](void* part, size_t size) {
    message.remove_prefix(message.copy(static_cast<char*>(part), size));
  };
  visit_parts(value, take);
  return value;
}

}  // namespace gpuwhy::wire
