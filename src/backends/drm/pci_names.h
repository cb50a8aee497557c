#pragma once

#include <string>
#include <string_view>

namespace gpuwhy::drm {

// What people call the device with this id (1002:73bf), from the host's pci.ids; or else nothing.
std::string pci_name(std::string_view pci_id);

std::string find_pci_name(std::string_view database, std::string_view pci_id);

}  // namespace gpuwhy::drm
