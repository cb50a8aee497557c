#pragma once

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include "gpuwhy/export.h"

namespace gpuwhy {

// A device as a framework names it: cpu, mps, cuda:N, rocm:N, xpu:N or tpu:N.
// N is the process's own ordinal, not the driver's index.
class GPUWHY_API Device {
 public:
  enum class Type : uint8_t { cpu, mps, cuda, rocm, xpu, tpu };

  Device() = default;  // the CPU

  // Throws std::invalid_argument for a negative ordinal, or one other than 0 on cpu or mps.
  explicit Device(Type type, int ordinal = 0);

  // "cuda" means cuda:0. `parse` throws std::invalid_argument where `try_parse` gives nothing.
  static Device parse(std::string_view text);
  static std::optional<Device> try_parse(std::string_view text);

  Type type() const { return type_; }
  int ordinal() const { return ordinal_; }
  std::string to_string() const;

  auto operator<=>(const Device&) const = default;

 private:
  Type type_ = Type::cpu;
  int ordinal_ = 0;
};

GPUWHY_API std::ostream& operator<<(std::ostream& out, const Device& device);

}  // namespace gpuwhy
