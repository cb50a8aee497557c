#pragma once

#include "base/fd.h"
#include "cli/commands.h"

namespace gpuwhy::cli {

struct Picked {
  const Vendor* vendor = nullptr;
  std::string value;      // for the vendor's variable
  std::vector<Fd> locks;  // if they were asked for
};

Result<Picked> pick_devices(const PickArguments& arguments, const Roots& roots, bool locks);

}  // namespace gpuwhy::cli
