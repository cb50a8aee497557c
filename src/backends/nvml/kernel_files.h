#pragma once

#include <string>
#include <vector>

#include "backends/backend.h"

// What the kernel module says in /proc and /sys, for when the library cannot or must not be asked.
namespace gpuwhy::nvml {

// In the order of NVML's indices.
std::vector<std::string> bound_pci_addresses(const Roots& roots);

// Whether runtime power management has put the card to sleep. Asking does not wake it.
bool is_suspended(const Roots& roots, const std::string& pci_address);

std::string kernel_module_version(const Roots& roots);

// Fills in the name and UUID of a card that gave no handle. May block.
void identify_from_procfs(const Roots& roots, DeviceIdentity& identity);

std::optional<int> read_minor_number(const Roots& roots, const std::string& pci_address);

}  // namespace gpuwhy::nvml
