#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "gpuwhy/device.h"

namespace gpuwhy {

// The first of the preferences that this process can use, as in select({"cuda:1", "cuda", "cpu"}).
// "cuda:1" fits if it is visible and healthy. "cuda", "rocm" and "xpu" stand for the best such
// device, a free one if there is one, and "auto" for each of them and then "cpu".
// Throws DeviceUnavailable if none fits, and std::invalid_argument for a word that is no device.
GPUWHY_API Device select(const std::vector<std::string>& preferences);

inline Device select(std::initializer_list<std::string> preferences) {
  return select(std::vector(preferences));
}

inline Device select(const std::string& preference = "auto") { return select({preference}); }

}  // namespace gpuwhy
