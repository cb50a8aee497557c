#include "backends/drm/pci_names.h"

#include <fcntl.h>

#include "base/mapped_file.h"
#include "base/strings.h"
#include "base/text.h"

namespace gpuwhy::drm {

std::string find_pci_name(std::string_view database, std::string_view pci_id) {
  const auto ids = split(pci_id, ":");
  size_t at =
      ids.size() == 2 ? database.find("\n" + std::string(ids[0]) + "  ") : std::string::npos;
  const std::string wanted = ids.size() == 2 ? "\t" + std::string(ids[1]) + "  " : "";
  while (at != std::string::npos && (at = database.find('\n', at + 1)) != std::string::npos) {
    const std::string_view line = database.substr(at + 1, database.find('\n', at + 1) - at - 1);
    if (!line.empty() && line[0] != '\t' && line[0] != '#') break;  // the next vendor
    if (!line.starts_with(wanted)) continue;
    // "Navi 21 [Radeon RX 6900 XT]": the chip, then the product.
    const std::string_view name = trim(line.substr(wanted.size()));
    const size_t open = name.find('[');
    const bool has_product = open != std::string::npos && name.ends_with(']');
    return printable(has_product ? name.substr(open + 1, name.size() - open - 2) : name);
  }
  return "";
}

std::string pci_name(std::string_view pci_id) {
  for (const char* path :
       {"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids", "/usr/share/pci.ids"}) {
    const Fd file(open(path, O_RDONLY | O_CLOEXEC));
    const auto mapped = MappedFile::map(file.get());
    if (std::string name = mapped ? find_pci_name(mapped->bytes(), pci_id) : ""; !name.empty())
      return name;
  }
  return "";
}

}  // namespace gpuwhy::drm
