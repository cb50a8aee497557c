#include "backends/drm/kfd.h"

#include <fmt/core.h>

#include <map>

#include "backends/drm/sysfs.h"
#include "base/files.h"
#include "base/strings.h"

namespace gpuwhy::drm {

std::vector<KfdNode> read_kfd_nodes(const Roots& roots) {
  const std::string base = roots.sysfs + "/class/kfd/kfd/topology/nodes/";
  std::map<int, std::string> folders;
  for (const std::string& name : list_folder(base))
    folders[parse_number<int>(name).value_or(-1)] = base + name;
  std::vector<KfdNode> nodes;
  for (const auto& [order, folder] : folders) {
    const std::string properties = read_text(folder + "/properties").value_or("");
    const auto number = [&](const char* key) {
      return parse_number<uint64_t>(value_after(properties, key).value_or("")).value_or(0);
    };
    if (number("simd_count ") == 0) continue;  // a CPU
    // A partition's number takes the place of the PCI function.
    const uint64_t location = number("location_id ");
    nodes.push_back({fmt::format("{:04x}:{:02x}:{:02x}.", number("domain "), location >> 8 & 0xff,
                                 location >> 3 & 0x1f),
                     number("unique_id "), read_text(folder + "/gpu_id").value_or(""),
                     static_cast<int>(location & 7),
                     fmt::format("renderD{}", number("drm_render_minor "))});
  }
  return nodes;
}

std::vector<KfdUse> read_kfd_uses(const Roots& roots, const std::vector<KfdNode>& nodes) {
  const std::string base = roots.sysfs + "/class/kfd/kfd/proc/";
  std::vector<KfdUse> uses;
  for (const std::string& name : nodes.empty() ? std::vector<std::string>() : list_folder(base)) {
    const auto pid = parse_number<int>(name);
    for (const KfdNode& node : nodes) {
      // Every process has a file for every GPU.
      const auto bytes = read_number(fmt::format("{}{}/vram_{}", base, name, node.gpu_id)).value();
      if (pid && bytes > 0.0) uses.push_back({*pid, node.partition, *bytes});
    }
  }
  return uses;
}

}  // namespace gpuwhy::drm
