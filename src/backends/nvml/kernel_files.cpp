#include "backends/nvml/kernel_files.h"

#include "base/files.h"
#include "base/strings.h"
#include "base/text.h"

namespace gpuwhy::nvml {

std::vector<std::string> bound_pci_addresses(const Roots& roots) {
  return list_folder(roots.procfs + "/driver/nvidia/gpus");
}

bool is_suspended(const Roots& roots, const std::string& pci_address) {
  const auto status =
      read_small_file(roots.sysfs + "/bus/pci/devices/" + pci_address + "/power/runtime_status");
  return status && status->starts_with("suspend");
}

std::string kernel_module_version(const Roots& roots) {
  if (const auto version = read_small_file(roots.sysfs + "/module/nvidia/version")) {
    return printable(trim(*version));
  }
  const std::string banner = read_small_file(roots.procfs + "/driver/nvidia/version").value_or("");
  for (const std::string_view word : split(value_after(banner, "NVRM version:").value_or(""))) {
    if (contains(word, ".") && word.find_first_not_of("0123456789.") == std::string_view::npos) {
      return std::string(word);
    }
  }
  return "";
}

namespace {

std::string read_information(const Roots& roots, const std::string& pci_address) {
  return read_small_file(roots.procfs + "/driver/nvidia/gpus/" + pci_address + "/information")
      .value_or("");
}

}  // namespace

std::optional<int> read_minor_number(const Roots& roots, const std::string& pci_address) {
  return parse_number<int>(
      value_after(read_information(roots, pci_address), "Device Minor:").value_or(""));
}

void identify_from_procfs(const Roots& roots, DeviceIdentity& identity) {
  if (identity.pci_address.empty() || !identity.uuid.empty()) return;
  const std::string text = read_information(roots, identity.pci_address);
  identity.name = printable(value_after(text, "Model:").value_or(""));
  // A card that no longer answers has question marks for its UUID.
  const std::string_view uuid = value_after(text, "GPU UUID:").value_or("");
  if (!contains(uuid, "?")) identity.uuid = printable(uuid);
}

}  // namespace gpuwhy::nvml
