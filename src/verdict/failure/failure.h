#pragma once

#include "model/failure.h"
#include "verdict/attribution.h"
#include "verdict/verdict.h"

namespace gpuwhy {

// Why the job died: what its output said, joined with what the recording shows.
Failure find_failure(const Run& run, const Attribution& attribution);

// When the output told of it, or else when the run ended.
Nanos moment_of(const Run& run, const Failure& failure);

// The signal that accounts for the job's end, if `failure` is none or only followed from it.
std::optional<EndRequest> find_end_request(const Run& run, const Failure& failure);
Failure describe_end_request(const JobStart& start, const EndRequest& request);
std::string describe_sender(const EndRequest& request);

// The steps of find_failure's join. Each may replace or refine `failure`, which happened at about
// `time`.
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
