#include "verdict/failure/failure.h"

#include <algorithm>

#include "explain/explain.h"
#include "explain/form.h"

namespace gpuwhy {
namespace {

Failure from_output(const Run& run) {
  Failure failure = explain_text(run.excerpt.lines);
  if (failure.form.empty()) return {};
  failure.file = run.excerpt.stream;
  failure.line = run.excerpt.line;
  failure.code = run.excerpt.code;
  return failure;
}

// PyTorch calls AMD's devices cuda too, so that word leaves it to the machine.
Device::Type runtime_of(const Scene& scene, const Failure& failure) {
  if (failure.device && failure.device->type() != Device::Type::cuda) return failure.device->type();
  if (!scene.attribution.used.empty()) return scene.attribution.used.front().view.type;
  const auto visible = std::ranges::find(scene.attribution.views, true, &DeviceView::maybe_visible);
  return visible == scene.attribution.views.end() ? Device::Type::cuda : visible->type;
}

// The run's devices by their ordinals in one runtime, where those are certain.
std::map<int, const RecordedDevice*> number_devices(const Scene& scene, Device::Type runtime) {
  std::map<int, const RecordedDevice*> devices;
  for (size_t i = 0; i < scene.run.devices.size(); ++i) {
    const DeviceView& view = scene.attribution.views[i];
    if (view.type != runtime) continue;
    for (const int ordinal : view.ordinals) devices[ordinal] = &scene.run.devices[i];
  }
  return devices;
}

void join_driver(const Run& run, Failure& failure) {
  if (failure.kind != FailureKind::device_unavailable &&
      failure.kind != FailureKind::driver_mismatch)
    return;
  const auto driver = std::ranges::find(run.drivers, DriverState::mismatch, &DriverInfo::state);
  if (driver == run.drivers.end()) return;
  failure.kind = FailureKind::driver_mismatch;
  failure.summary = driver->problem;
  failure.suggestions = {"Reboot, or reload the nvidia kernel modules."};
}

}  // namespace

std::vector<const RecordedDevice*> suspect_devices(const Scene& scene, const Failure& failure) {
  std::vector<const RecordedDevice*> used;
  used.reserve(scene.attribution.used.size());
  for (const DeviceUse& use : scene.attribution.used) used.push_back(use.device);
  const auto was_used = [&](const RecordedDevice* device) {
    return std::ranges::count(used, device) > 0;
  };

  const Device::Type runtime = runtime_of(scene, failure);
  const auto& views = scene.attribution.views;
  if (std::ranges::count(views, runtime, &DeviceView::type) == 0) return {};
  const auto numbered = number_devices(scene, runtime);
  const auto by_ordinal = [&](int ordinal) {
    return numbered.contains(ordinal) ? numbered.at(ordinal) : nullptr;
  };
  if (failure.device) {
    const int ordinal = failure.device->ordinal();
    const RecordedDevice* named = by_ordinal(ordinal);
    // Ordinal 0 on a GPU that the job never touched means that it chose its GPUs itself. A later
    // ordinal may be one that it failed to enter.
    const bool chose_itself = !used.empty() && !was_used(by_ordinal(0));
    if (named != nullptr && !chose_itself) return {named};
    if (used.size() == 1 && ordinal == 0) return used;
    return std::ssize(used) > ordinal ? used : std::vector<const RecordedDevice*>{};
  }
  // A process that finds no room for its context never appears on the device.
  const auto visible = std::ssize(numbered);
  const RecordedDevice* usual =
      by_ordinal(visible > 0 ? static_cast<int>(failure.rank.value_or(0) % visible) : 0);
  if (usual != nullptr &&
      (used.empty() || (failure.rank && used.size() > 1 && was_used(by_ordinal(0))))) {
    return {usual};
  }
  if (usual != nullptr && failure.rank && !was_used(usual) && was_used(by_ordinal(0)))
    used.push_back(usual);
  return used;
}

Nanos moment_of(const Run& run, const Failure& failure) {
  const Nanos end = run.exit ? run.exit->time : run.last_time;
  return failure.form.empty() ? end : std::min(run.excerpt.time, end);
}

Failure find_failure(const Run& run, const Attribution& attribution) {
  if (!run.ended_badly()) return {};
  Failure failure = from_output(run);
  const Scene scene{run, attribution, moment_of(run, failure)};

  // Without a name or a use, the default GPU is only a suspect.
  const auto suspects = suspect_devices(scene, failure);
  const bool on_a_gpu =
      failure.kind == FailureKind::out_of_memory || failure.kind == FailureKind::kernel_fault;
  if (on_a_gpu && suspects.size() == 1 && (failure.device || !attribution.used.empty())) {
    failure.gpu = suspects[0]->identity;
  }
  join_device_memory(scene, failure);
  join_driver(run, failure);
  join_hardware(scene, failure);
  join_host_memory(scene, failure);
  for (std::string& action : failure.suggestions) {
    if (action.starts_with(advice_to_record))
      action = "See how full the GPUs were just before: in report.html, or with `gpuwhy top RUN`.";
  }
  return failure;
}

}  // namespace gpuwhy
