#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/clock.h"

// What /proc/PID/fdinfo says of one open DRM device, after the kernel's drm-usage-stats.rst.
namespace gpuwhy::drm {

struct EngineUse {
  double busy = 0;                     // nanoseconds, or cycles
  std::optional<double> total_cycles;  // xe gives its own clock
  double capacity = 1;
};

struct ClientStats {
  std::string pci_address;
  uint64_t client_id = 0;
  std::optional<double> device_bytes;  // resident in the card's own memory
  std::optional<double> system_bytes;
  std::map<std::string, EngineUse> engines;
};

std::optional<ClientStats> parse_fdinfo(std::string_view text);

// Turns one client's counters into the share of time that each engine worked for it.
class EngineMeter {
 public:
  // Nothing at the first look.
  std::optional<std::map<std::string, double>> update(const ClientStats& stats, Nanos time);

 private:
  std::map<std::string, EngineUse> highest_;
  std::optional<Nanos> last_time_;
};

}  // namespace gpuwhy::drm
