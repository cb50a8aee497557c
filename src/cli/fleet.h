#pragma once

#include "cli/commands.h"
#include "remote/remote.h"

namespace gpuwhy::cli {

Result<remote::Sources> fleet_sources(const FleetArguments& arguments, Nanos patience);
int fleet_status(const StatusArguments& arguments);

}  // namespace gpuwhy::cli
