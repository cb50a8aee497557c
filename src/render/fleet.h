#pragma once

#include "model/host_view.h"
#include "render/json.h"
#include "render/table.h"

namespace gpuwhy {

// A summary row for each host. That of a dead host has two cells.
std::vector<Column> fleet_columns();
std::vector<Cell> fleet_row(const HostView& host);

std::string fleet_text(const std::vector<HostView>& hosts, bool with_devices, const Style& style);
json::value fleet_json(const std::vector<HostView>& hosts);

}  // namespace gpuwhy
