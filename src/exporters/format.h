#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuwhy {

enum class ExportFormat : uint8_t { perfetto, json, gzip_json };

inline std::optional<ExportFormat> format_by_ending(std::string_view path) {
  if (path.ends_with(".pftrace") || path.ends_with(".perfetto-trace"))
    return ExportFormat::perfetto;
  if (path.ends_with(".json")) return ExportFormat::json;
  if (path.ends_with(".json.gz")) return ExportFormat::gzip_json;
  return std::nullopt;
}

}  // namespace gpuwhy
