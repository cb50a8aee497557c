#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The bits of Metric::throttle_reasons_mask.
namespace gpuwhy::throttle {

inline constexpr uint64_t idle = 0x1;
inline constexpr uint64_t power_cap = 0x4;
inline constexpr uint64_t hardware_slowdown = 0x8;
inline constexpr uint64_t software_thermal = 0x20;
inline constexpr uint64_t hardware_thermal = 0x40;
inline constexpr uint64_t power_brake = 0x80;
inline constexpr uint64_t thermal = software_thermal | hardware_thermal;

uint64_t bits(double mask);
std::vector<std::string> names(uint64_t bits);

}  // namespace gpuwhy::throttle
