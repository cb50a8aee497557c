#include "analysis/device_work.h"

#include <algorithm>

#include "base/strings.h"

namespace gpuwhy {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view one) { return text.starts_with(one); });
}

}  // namespace

Work classify_work(const SliceName& name, TrackKind track) {
  if (name.instant_scope != 0) return {};
  std::string text = lower_case(name.long_text.empty() ? name.text : name.long_text);
  if (track == TrackKind::xla_tpu_ops) {
    if (text.starts_with('%')) text.erase(0, 1);
    const bool communicates = starts_with_any(
        text, {"all-reduce", "all-gather", "all-to-all", "reduce-scatter", "collective-permute"});
    return {communicates ? WorkKind::communication : WorkKind::compute, true};
  }
  bool is_kernel = false;
  bool copies = false;
  if (track == TrackKind::xla_gpu_stream) {
    copies = starts_with_any(text, {"copy", "memcpy", "memset"});
    is_kernel = !copies;
  } else {
    std::string category = lower_case(name.category);
    if (category.starts_with("gpu_")) category.erase(0, 4);
    is_kernel = category == "kernel";
    if (!is_kernel && category != "memcpy" && category != "memset") return {};
    copies = category == "memcpy" ||
             (is_kernel && starts_with_any(text, {"__amd_rocclr_copybuffer", "memory_copy_"}));
  }
  if (contains(text, "nccl") || contains(text, "rccl") || contains(text, "cross_device_reduce"))
    return {WorkKind::communication, is_kernel};
  return {copies ? WorkKind::copy : WorkKind::compute, is_kernel};
}

}  // namespace gpuwhy
