#pragma once

#include "serve/exposition.h"
#include "serve/workloads.h"

namespace gpuwhy::serve {

void add_own_metrics(Exposition& out, const Snapshot& snapshot, PodNames& pods);

// dcgm-exporter's default set. Xids from before `started` are left out of it, as they are there.
void add_dcgm_metrics(Exposition& out, const Snapshot& snapshot, PodNames& pods, Nanos started);

}  // namespace gpuwhy::serve
