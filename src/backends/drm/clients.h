#pragma once

#include <memory>

#include "backends/drm/card.h"
#include "backends/drm/fdinfo.h"
#include "backends/drm/kfd.h"
#include "backends/drm/open_files.h"

namespace gpuwhy::drm {

// What the cards of one vendor share.
struct Machine {
  Machine(Roots given, Cards found) : roots(std::move(given)), cards(std::move(found)) {}

  Roots roots;
  Cards cards;
  OpenFiles open_files{roots.procfs};
};

// The processes on one card.
class Clients {
 public:
  Clients(std::shared_ptr<Machine> machine, std::string pci_address, std::vector<KfdNode> nodes)
      : machine_(std::move(machine)),
        pci_address_(std::move(pci_address)),
        nodes_(std::move(nodes)) {}

  struct Listing {
    std::vector<GpuProcess> processes;
    std::optional<double> busy_percent;  // of its busiest engine, over the clients that we can see
    bool is_complete = true;
  };
  Listing read(bool is_integrated);

 private:
  struct Use {
    std::optional<double> bytes;
    std::optional<std::map<std::string, double>> percents;
    bool has_worked = false;
    bool has_computed = false;
  };

  bool may_be_ours(const std::string& node, bool any_is_asleep) const;
  Use read_process(int pid, const OpenDevices& open, bool is_integrated, bool any_is_asleep,
                   std::map<uint64_t, EngineMeter>& meters);
  void add_kfd_processes(std::map<int, double> local, std::vector<GpuProcess>& processes) const;

  std::shared_ptr<Machine> machine_;
  std::string pci_address_;
  std::vector<KfdNode> nodes_;
  std::map<uint64_t, EngineMeter> meters_;  // by client
};

}  // namespace gpuwhy::drm
