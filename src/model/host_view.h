#pragma once

#include "model/snapshot.h"

namespace gpuwhy {

// Another machine, as far as it can be seen from here. Its times are on our clock.
struct HostView {
  std::string address;
  std::optional<Snapshot> snapshot;
  std::string problem;  // why there is none

  const std::string& name() const {
    return snapshot && !snapshot->hostname.empty() ? snapshot->hostname : address;
  }
};

}  // namespace gpuwhy
