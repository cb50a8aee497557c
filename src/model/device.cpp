#include "gpuwhy/device.h"

#include <algorithm>
#include <array>
#include <ostream>
#include <stdexcept>

#include "base/strings.h"

namespace gpuwhy {
namespace {

constexpr std::array<std::string_view, 6> type_names{"cpu", "mps", "cuda", "rocm", "xpu", "tpu"};

bool is_single(Device::Type type) { return type == Device::Type::cpu || type == Device::Type::mps; }

bool can_have(Device::Type type, int ordinal) {
  return ordinal == 0 || (ordinal > 0 && !is_single(type));
}

}  // namespace

Device::Device(Type type, int ordinal) : type_(type), ordinal_(ordinal) {
  if (!can_have(type, ordinal)) {
    throw std::invalid_argument("no device has the ordinal " + std::to_string(ordinal));
  }
}

std::optional<Device> Device::try_parse(std::string_view text) {
  const size_t colon = text.find(':');
  const auto* name = std::ranges::find(type_names, text.substr(0, colon));
  const auto ordinal =
      colon == std::string_view::npos ? 0 : parse_number<int>(text.substr(colon + 1));
  if (name == type_names.end() || !ordinal) return std::nullopt;
  const auto type = static_cast<Type>(name - type_names.begin());
  return can_have(type, *ordinal) ? std::optional(Device(type, *ordinal)) : std::nullopt;
}

Device Device::parse(std::string_view text) {
  if (const auto device = try_parse(text)) return *device;
  throw std::invalid_argument("'" + std::string(text) +
                              "' is no device: use cpu, mps, cuda:N, rocm:N, xpu:N or tpu:N");
}

std::string Device::to_string() const {
  const std::string name(type_names.at(static_cast<size_t>(type_)));
  return is_single(type_) ? name : name + ":" + std::to_string(ordinal_);
}

std::ostream& operator<<(std::ostream& out, const Device& device) {
  return out << device.to_string();
}

}  // namespace gpuwhy
