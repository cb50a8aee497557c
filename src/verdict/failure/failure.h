#pragma once

#include "model/failure.h"
#include "verdict/attribution.h"
#include "verdict/verdict.h"

namespace gpuwhy {

// Why the job died: what its output said, joined with what the recording shows.
Failure find_failure(const Run& run, const Attribution& attribution);

// The steps of that join. Each may replace or refine `failure`, which happened at about `time`.
struct Scene {
  const Run& run;
  const Attribution& attribution;
  Nanos time;
};

// The GPUs on which it can have happened; one, where the recording tells.
std::vector<const RecordedDevice*> suspect_devices(const Scene& scene, const Failure& failure);

void join_device_memory(const Scene& scene, Failure& failure);
void join_host_memory(const Scene& scene, Failure& failure);
void join_hardware(const Scene& scene, Failure& failure);

}  // namespace gpuwhy
