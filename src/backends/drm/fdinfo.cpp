#include "backends/drm/fdinfo.h"

#include <algorithm>

#include "base/strings.h"
#include "base/units.h"

namespace gpuwhy::drm {
namespace {

std::optional<double> parse_amount(std::string_view value) {
  const auto words = split(value);
  const auto number = words.empty() ? std::nullopt : parse_number<uint64_t>(words[0]);
  if (!number) return std::nullopt;
  const std::string_view unit = words.size() > 1 ? words[1] : "";
  return static_cast<double>(*number) * (unit == "KiB" ? kib : (unit == "MiB" ? mib : 1));
}

}  // namespace

std::optional<ClientStats> parse_fdinfo(std::string_view text) {
  const auto id = parse_number<uint64_t>(value_after(text, "drm-client-id:").value_or(""));
  if (!id) return std::nullopt;
  ClientStats stats{std::string(value_after(text, "drm-pdev:").value_or("")), *id};
  std::map<std::string_view, double> regions;  // drm-memory- is an older name of drm-resident-
  for (const std::string_view line : split(text, "\n")) {
    const size_t colon = line.find(':');
    const auto amount =
        colon == std::string_view::npos ? std::nullopt : parse_amount(line.substr(colon + 1));
    std::string_view name = line.substr(0, colon);
    const auto is = [&](std::string_view prefix) {
      const bool matches = amount && name.starts_with(prefix);
      if (matches) name.remove_prefix(prefix.size());
      return matches;
    };
    if (is("drm-engine-capacity-")) {
      stats.engines[std::string(name)].capacity = std::max(*amount, 1.0);
    } else if (is("drm-engine-") || is("drm-cycles-")) {
      stats.engines[std::string(name)].busy = *amount;
    } else if (is("drm-total-cycles-")) {
      stats.engines[std::string(name)].total_cycles = amount;
    } else if (is("drm-resident-") || is("drm-memory-")) {
      regions[name] = *amount;
    }
  }
  for (const auto& [region, bytes] : regions) {
    const bool is_on_card = region.starts_with("vram") || region.starts_with("local");
    auto& sum = is_on_card ? stats.device_bytes : stats.system_bytes;
    sum = sum.value_or(0) + bytes;
  }
  return stats;
}

std::optional<std::map<std::string, double>> EngineMeter::update(const ClientStats& stats,
                                                                 Nanos time) {
  const auto last_time = std::exchange(last_time_, time);
  std::map<std::string, double> percents;
  for (const auto& [name, use] : stats.engines) {
    // amdgpu leaves out an engine until it has been used, so one that is new starts from zero.
    EngineUse& before = highest_[name];
    const double elapsed = use.total_cycles
                               ? *use.total_cycles - before.total_cycles.value_or(*use.total_cycles)
                               : static_cast<double>((time - last_time.value_or(time)).count());
    if (elapsed > 0)
      percents[name] =
          std::clamp(100 * (use.busy - before.busy) / elapsed / use.capacity, 0.0, 100.0);
    // A counter may step back for a while.
    before = {std::max(before.busy, use.busy), use.total_cycles};
  }
  return last_time ? std::optional(percents) : std::nullopt;
}

}  // namespace gpuwhy::drm
