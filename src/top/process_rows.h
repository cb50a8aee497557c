#pragma once

#include "top/view.h"

namespace gpuwhy::top {

struct ProcessRow {
  const DeviceSnapshot* device;
  const GpuProcess* process;

  ProcessKey key() const { return {device->identity.index, process->pid, process->gpu_instance}; }
};

// Filtered and sorted as the view says.
std::vector<ProcessRow> process_rows(const Snapshot& snapshot, const View& view);

}  // namespace gpuwhy::top
