#pragma once

#include <string>

#include "model/snapshot.h"
#include "model/visibility.h"
#include "render/json.h"
#include "render/style.h"

namespace gpuwhy {

std::string status_text(const Snapshot& snapshot, const Style& style);

// `environment` decides which cuda:N each device would be.
json::value status_json(const Snapshot& snapshot, const Environment& environment);

// A row for each device and MIG instance. An unknown reading is an empty cell.
std::string status_csv_header();
std::string status_csv_rows(const Snapshot& snapshot);

// The reference of docs/metrics.md.
std::string catalog_markdown();

}  // namespace gpuwhy
