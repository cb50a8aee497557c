#pragma once

#include <string>
#include <string_view>

#include "render/json.h"

namespace gpuwhy {

// Quoted where needed, and never taken for a formula by a spreadsheet.
std::string csv_text(std::string_view raw);

// Of texts, numbers and nulls, with a final newline.
std::string csv_row(const json::array& cells);

}  // namespace gpuwhy
