#include "model/cuda_order.h"

#include <algorithm>

#include "base/environment.h"
#include "base/strings.h"

namespace gpuwhy {
namespace {

bool answers_to(const CudaCandidate& device, std::string_view uuid_prefix) {
  // Before R470 an instance was named MIG-<the GPU's UUID>/<gi>/<ci>.
  if (uuid_prefix.starts_with("MIG-GPU-")) {
    uuid_prefix = uuid_prefix.substr(4, uuid_prefix.find('/') - 4);
  }
  const auto matches = [&](const std::string& uuid) { return uuid.starts_with(uuid_prefix); };
  return matches(device.identity.uuid) || std::ranges::any_of(device.mig_uuids, matches);
}

bool in_pci_order(const std::vector<CudaCandidate>& devices, const Environment& environment) {
  const auto order = environment.find("CUDA_DEVICE_ORDER");
  if (order != environment.end() && order->second == "PCI_BUS_ID") return true;
  std::string_view model;
  for (const CudaCandidate& device : devices) {
    if (!device.accessible || device.identity.name.empty()) continue;
    if (!model.empty() && model != device.identity.name) return false;
    model = device.identity.name;
  }
  return true;
}

}  // namespace

Environment gpu_and_job_variables(const std::vector<std::string>& command) {
  const bool starts_with_env =
      !command.empty() && (command[0] == "env" || command[0].ends_with("/env"));
  Environment variables;
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES",
        "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "XLA_PYTHON_CLIENT_PREALLOCATE",
        "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION", "SLURM_JOB_ID",
        "SLURM_STEP_ID", "SLURM_PROCID", "SLURM_NODEID", "TORCHELASTIC_RUN_ID", "RANK",
        "LOCAL_RANK", "WORLD_SIZE", "OMPI_COMM_WORLD_RANK"}) {
    if (auto value = environment_variable(name)) variables[name] = *value;
    for (size_t i = 1; starts_with_env && i < command.size() && contains(command[i], "="); ++i) {
      if (const auto value = value_after(command[i], std::string(name) + "="))
        variables[name] = *value;
    }
  }
  return variables;
}

std::vector<CudaView> cuda_views(const std::vector<CudaCandidate>& devices,
                                 const Environment& environment) {
  std::vector<size_t> usable;
  for (size_t i = 0; i < devices.size(); ++i) {
    if (devices[i].accessible && devices[i].identity.vendor == "nvidia") usable.push_back(i);
  }
  const bool ordered = in_pci_order(devices, environment);
  std::vector<CudaView> views(devices.size());
  int ordinal = 0;
  const auto add_by_number = [&](size_t number) {
    if (ordered) {
      views[usable[number]] = {true, ordinal};
    } else {
      for (const size_t i : usable) views[i].maybe_visible = true;
    }
    ++ordinal;
  };

  const auto list = environment.find("CUDA_VISIBLE_DEVICES");
  if (list == environment.end()) {
    for (size_t number = 0; number < usable.size(); ++number) add_by_number(number);
    return views;
  }
  // CUDA stops at the first entry that names no device.
  for (const std::string_view untrimmed : split(list->second, ",")) {
    const std::string_view entry = trim(untrimmed);
    if (const auto number = parse_number<size_t>(entry)) {
      if (*number >= usable.size()) break;
      add_by_number(*number);
      continue;
    }
    const auto named =
        std::ranges::find_if(usable, [&](size_t i) { return answers_to(devices[i], entry); });
    if (entry.size() <= 4 || named == usable.end()) break;
    views[*named] = {true, ordinal++};
  }
  return views;
}

CudaCandidate cuda_candidate(const DeviceSnapshot& device) {
  CudaCandidate candidate{device.identity, device.state != DeviceState::denied};
  for (const MigInstance& instance : device.mig_instances) {
    candidate.mig_uuids.push_back(instance.uuid);
  }
  return candidate;
}

}  // namespace gpuwhy
