#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpuwhy/device.h"
#include "gpuwhy/oom_cause.h"
#include "model/snapshot.h"

namespace gpuwhy {

enum class FailureKind : uint8_t {
  none,
  out_of_memory,
  host_out_of_memory,
  device_mismatch,
  device_unavailable,
  driver_mismatch,
  kernel_fault,
  collective_timeout,
  hardware_fault,
};
constexpr auto names_of(FailureKind) {
  return std::array{"none",
                    "out_of_memory",
                    "host_out_of_memory",
                    "device_mismatch",
                    "device_unavailable",
                    "driver_mismatch",
                    "kernel_fault",
                    "collective_timeout",
                    "hardware_fault"};
}

// Whose message it was, which decides the advice.
enum class Framework : uint8_t {
  unknown,
  pytorch,
  jax,
  tensorflow,
  cupy,
  onnxruntime,
  llama_cpp,
  vllm
};
constexpr auto names_of(Framework) {
  return std::array{"", "pytorch", "jax", "tensorflow", "cupy", "onnxruntime", "llama.cpp", "vllm"};
}

// A process that held memory on the device.
struct Holder {
  int pid = 0;
  double bytes = 0;
  std::string name;
  std::string user;
};

// In bytes, at the moment of an allocation's failure.
struct MemoryFigures {
  std::optional<double> requested;
  std::optional<double> total;
  std::optional<double> free;
  std::optional<double> live;     // allocated by the framework, and in use
  std::optional<double> cached;   // reserved by the framework, but unallocated
  std::optional<double> process;  // all that this process holds
  std::optional<double> limit;    // a configured cap
  std::vector<Holder> others;
};

// The first real failure. A text that is not known is empty.
struct Failure {
  FailureKind kind = FailureKind::none;
  OomCause cause = OomCause::unknown;
  Framework framework = Framework::unknown;
  std::string form;  // the row of the table that matched
  std::optional<Device> device;
  std::vector<Device> devices;  // of a mismatch
  std::string operation;
  MemoryFigures memory;
  std::optional<int> xid;
  std::string pci_address;
  std::optional<DeviceIdentity> gpu;  // the physical one, where a recording tells

  std::optional<int> rank;
  std::string file;  // of the log
  std::optional<int64_t> line;
  std::string code;  // the innermost frame of the program's own, as path:line

  std::string summary;
  std::vector<std::string> evidence;
  std::vector<std::string> suggestions;  // at most three
};

}  // namespace gpuwhy
