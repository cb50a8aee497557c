#include "model/throttle.h"

#include <array>

namespace gpuwhy::throttle {

uint64_t bits(double mask) { return mask >= 0 && mask < 0x1p53 ? static_cast<uint64_t>(mask) : 0; }

std::vector<std::string> names(uint64_t bits) {
  constexpr std::array known{
      "idle",           "application_clocks", "power_cap",        "hardware_slowdown",
      "sync_boost",     "software_thermal",   "hardware_thermal", "power_brake",
      "display_clocks", "board_limit",        "reliability"};
  std::vector<std::string> set;
  for (size_t bit = 0; bit < 64; ++bit) {
    if ((bits >> bit & 1) == 0) continue;
    set.push_back(bit < known.size() ? known[bit] : "bit_" + std::to_string(bit));
  }
  return set;
}

}  // namespace gpuwhy::throttle
