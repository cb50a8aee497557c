#pragma once

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <string>
#include <vector>

// A simulated NVML. The file that FAKE_NVML_SCENARIO names scripts it, and is read again whenever
// it changes. Its lines are "KEY VALUE" for the machine and every GPU, or "N.KEY VALUE" for GPU N.
// tests/support/fake_driver.py writes it and lists the keys.
struct nvmlDevice_st {
  int gpu = -1;
  int mig = -1;
};

namespace fake {

inline constexpr int most_gpus = 16;
inline constexpr int mig_slots = 7;
inline constexpr unsigned long long mib = 1 << 20;

nvmlDevice_t handle_of(int gpu, int mig = -1);
double seconds_now();

// A null device asks about the machine.
std::string text(nvmlDevice_t device, const std::string& key, const std::string& otherwise = "");
double number(nvmlDevice_t device, const std::string& key, double otherwise = 0);

// "1:2,3:4" gives two rows of two.
std::vector<std::vector<double>> rows(nvmlDevice_t device, const std::string& key);

// A figure under load or at rest, by whether the GPU has processes, and jittered by `noise`.
double reading(nvmlDevice_t device, const std::string& key, double idle, double loaded,
               double noise = 0);

// Every function starts here: it may hang, crash, log the call, or return the scripted error.
nvmlReturn_t enter(const char* function, nvmlDevice_t device);

nvmlReturn_t copy_text(const std::string& value, char* out, unsigned size);

struct MigProfile {
  const char* name;
  unsigned gpu_instance;
  unsigned long long total_mib, idle_mib;
};
const MigProfile& mig_profile(nvmlDevice_t instance);

}  // namespace fake

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FAKE_ENTER(device) \
  if (const nvmlReturn_t scripted = fake::enter(__func__, device)) return scripted
