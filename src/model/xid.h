#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gpuwhy {

// Who is at fault, from the least to the most serious.
enum class XidClass : uint8_t { companion, notice, unlisted, program, hardware };

struct XidInfo {
  int code;
  XidClass blame;
  std::string_view meaning;
  std::string_view action;
};

XidInfo describe_xid(int code);

// NVLink 5's codes may be harmless or fatal; only the kernel log's line says which.
constexpr bool is_nvlink_report(int code) { return code >= 144 && code <= 150; }

// "Xid 79 (the GPU fell off the PCIe bus)"
std::string xid_label(int code);

}  // namespace gpuwhy
