#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/backend.h"

namespace gpuwhy::drm {

// A GPU under /sys/class/drm. Nothing here needs it awake.
struct Card {
  std::string folder;  // .../cardN
  std::string driver;  // amdgpu, i915 or xe
  std::string pci_address;
  std::string pci_id;  // 1002:73bf

  std::string device_file(const std::string& name) const { return folder + "/device/" + name; }
  bool is_asleep() const;
};

struct Cards {
  std::vector<Card> cards;                       // by PCI address
  std::map<std::string, std::string> addresses;  // of each node of /dev/dri, whatever its driver
};

Cards find_cards(const Roots& roots);

// The folder of its sensors, with a final slash; one that does not exist if it has none.
std::string find_hwmon(const Card& card);

// The sensor whose label is this: "temp2" for ("temp", "junction").
std::optional<std::string> find_sensor(const std::string& hwmon, std::string_view kind,
                                       std::string_view label);

}  // namespace gpuwhy::drm
