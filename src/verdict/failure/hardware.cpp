#include <algorithm>

#include "explain/form.h"
#include "model/xid.h"
#include "verdict/failure/failure.h"
#include "verdict/findings/findings.h"

namespace gpuwhy {
namespace {

// A GPU that fails at once may never have listed the job; an error about GPUs then points to it.
std::vector<DeviceUse> exposed_devices(const Scene& scene, const Failure& failure) {
  std::vector<DeviceUse> uses = scene.attribution.used;
  const bool about_gpus =
      failure.kind != FailureKind::none && failure.kind != FailureKind::host_out_of_memory &&
      failure.kind != FailureKind::device_mismatch && failure.kind != FailureKind::out_of_memory;
  if (!uses.empty() || !about_gpus) return uses;
  for (size_t i = 0; i < scene.run.devices.size(); ++i) {
    if (scene.attribution.views[i].maybe_visible) {
      uses.push_back({.device = &scene.run.devices[i], .inferred = true, .held = scene.run.span()});
    }
  }
  return uses;
}

bool stayed_lost(const RecordedDevice& device) {
  return !device.states.empty() && device.states.back().state == DeviceState::lost;
}

// A job that outlived a fault by long did not die of it, unless it hung until it was stopped.
Nanos longest_delay(const Scene& scene, const Failure& failure) {
  const bool hung =
      failure.kind == FailureKind::collective_timeout ||
      (failure.kind == FailureKind::none && (!scene.run.exit || scene.run.exit->signal));
  return hung ? 65min : 2min;
}

bool join_fault(const Scene& scene, const std::vector<DeviceUse>& uses, Failure& failure) {
  std::vector<Finding> faults = find_hardware_faults(scene.run, {.used = uses});
  std::ranges::stable_sort(faults, {}, [](const Finding& fault) { return fault.span.begin; });
  for (const Finding& fault : faults) {
    const DeviceUse& use = *std::ranges::find(uses, fault.device_index, &DeviceUse::index);
    const bool in_time =
        fault.span.end >= scene.time - longest_delay(scene, failure) || stayed_lost(*use.device);
    if (!in_time || fault.span.begin > scene.time + 5s) continue;
    Failure joined{.kind = FailureKind::hardware_fault,
                   .gpu = use.device->identity,
                   .rank = failure.rank,
                   .file = failure.file,
                   .line = failure.line,
                   .summary = fault.summary,
                   .evidence = fault.evidence,
                   .suggestions = fault.suggestions};
    joined.device = use.view.device();
    if (failure.kind == FailureKind::collective_timeout) {
      joined.summary += " The collective's timeout followed from it.";
      joined.rank.reset();  // it is that of a rank that waited
    }
    for (const RecordedXid& xid : xids_during(scene.run, use)) {
      if (!joined.xid && describe_xid(xid.code).blame == XidClass::hardware) joined.xid = xid.code;
    }
    joined.evidence.insert(joined.evidence.end(), failure.evidence.begin(), failure.evidence.end());
    failure = std::move(joined);
    return true;
  }
  return false;
}

// NVML does not say whose kernel it was, so on a shared GPU it needs the job's own word too.
void join_program_xid(const Scene& scene, const DeviceUse& use, Failure& failure) {
  for (const RecordedXid& xid : xids_during(scene.run, use)) {
    if (failure.xid || describe_xid(xid.code).blame != XidClass::program) continue;
    const bool unexplained =
        failure.kind == FailureKind::none || failure.kind == FailureKind::collective_timeout;
    const Nanos delay =
        failure.kind == FailureKind::collective_timeout ? longest_delay(scene, failure) : 30s;
    if (xid.time < scene.time - delay) continue;
    if (unexplained && use.others.empty()) {
      conclude_xid(failure, xid.code, describe_device(use.device->identity));
    } else if (failure.kind != FailureKind::kernel_fault) {
      continue;
    }
    failure.xid = xid.code;
    failure.gpu = use.device->identity;
    failure.evidence.push_back(xid_label(xid.code) + " " + at_time(scene.run, xid.time));
  }
}

}  // namespace

void join_hardware(const Scene& scene, Failure& failure) {
  const std::vector<DeviceUse> uses = exposed_devices(scene, failure);
  if (join_fault(scene, uses, failure)) return;
  for (const DeviceUse& use : uses) join_program_xid(scene, use, failure);
}

}  // namespace gpuwhy
