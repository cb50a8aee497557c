#include <chrono>
#include <cstring>

#include "scenario.h"

namespace {

// A row of the list is pid:MiB[:busy[:MIG instance]]. Memory below 0 is "not available".
nvmlReturn_t list(const char* function, nvmlDevice_t device, const char* key, unsigned* count,
                  void* out, size_t stride) {
  if (const nvmlReturn_t scripted = fake::enter(function, device)) return scripted;
  if (device->mig < 0 && fake::number(device, "mig") != 0 &&
      fake::number(device, "unprivileged") != 0) {
    return NVML_ERROR_NO_PERMISSION;
  }
  std::vector<nvmlProcessInfo_t> entries;
  for (const auto& row : fake::rows(device, key)) {
    const unsigned instance = row.size() > 3 ? static_cast<unsigned>(row[3]) : ~0U;
    if (device->mig >= 0 && instance != fake::mig_profile(device).gpu_instance) continue;
    entries.push_back({static_cast<unsigned>(row[0]),
                       row[1] < 0 ? ~0ULL : static_cast<unsigned long long>(row[1] * fake::mib),
                       instance, row.size() > 3 ? 0 : ~0U});
  }
  const bool fits = entries.size() <= *count;
  *count = entries.size();
  if (!fits) return NVML_ERROR_INSUFFICIENT_SIZE;
  for (size_t i = 0; i < entries.size(); ++i) {
    char* entry = static_cast<char*>(out) + i * stride;
    memset(entry, 0, stride);
    memcpy(entry, &entries[i], std::min(stride, sizeof(nvmlProcessInfo_t)));
  }
  return NVML_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FAKE_LIST(name, key)                                                                \
  nvmlReturn_t name(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v1_t* out) {      \
    return list(__func__, device, key, count, out, sizeof *out);                            \
  }                                                                                         \
  nvmlReturn_t name##_v2(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v2_t* out) { \
    return list(__func__, device, key, count, out, sizeof *out);                            \
  }                                                                                         \
  nvmlReturn_t name##_v3(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_t* out) {    \
    return list(__func__, device, key, count, out,                                          \
                fake::number(device, "v3_stride", sizeof *out));                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

FAKE_LIST(nvmlDeviceGetComputeRunningProcesses, "processes")
FAKE_LIST(nvmlDeviceGetGraphicsRunningProcesses, "graphics")
FAKE_LIST(nvmlDeviceGetMPSComputeRunningProcesses, "mps")

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t* out, unsigned* count,
                                             unsigned long long last_seen) {
  FAKE_ENTER(device);
  if (fake::number(device, "mig") != 0) return NVML_ERROR_NOT_SUPPORTED;
  using namespace std::chrono;
  const auto time = static_cast<unsigned long long>(
      fake::number(device, "sample_microseconds", system_clock::now().time_since_epoch() / 1us));
  std::vector<nvmlProcessUtilizationSample_t> samples;
  for (const auto& row : fake::rows(device, "processes")) {
    if (row.size() < 3 || row[2] == 0 || time <= last_seen) continue;
    samples.push_back({static_cast<unsigned>(row[0]), time, static_cast<unsigned>(row[2])});
  }
  if (samples.empty()) return NVML_ERROR_NOT_FOUND;
  const bool fits = out != nullptr && samples.size() <= *count;
  *count = samples.size();
  if (!fits) return NVML_ERROR_INSUFFICIENT_SIZE;
  std::copy(samples.begin(), samples.end(), out);
  return NVML_SUCCESS;
}
