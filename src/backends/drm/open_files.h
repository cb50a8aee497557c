#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/clock.h"

namespace gpuwhy::drm {

struct OpenDevices {
  struct Descriptor {
    std::string number;
    std::string node;  // renderD128
  };
  std::vector<Descriptor> descriptors;
  bool has_kfd = false;
};

// Which processes have a DRM device open. One scan serves all cards, and never enters a driver.
class OpenFiles {
 public:
  explicit OpenFiles(std::string procfs) : procfs_(std::move(procfs)) {}

  struct Scan {
    std::map<int, OpenDevices> processes;
    bool is_complete = true;  // only root sees other users' descriptors
  };
  Scan scan();

 private:
  struct Known {
    OpenDevices open;
    Nanos first_seen{};
    Nanos next_look{};
    bool is_denied = false;
  };
  void look_at(const std::string& pid, Known& known) const;

  std::string procfs_;
  std::mutex mutex_;
  std::map<int, Known> known_;
  Nanos next_scan_{};
  Scan last_;
};

}  // namespace gpuwhy::drm
