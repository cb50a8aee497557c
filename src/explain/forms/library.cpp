#include <algorithm>

#include "explain/form.h"

// The messages of gpuwhy's own error types, when nobody catches them.
namespace gpuwhy {
namespace {

std::optional<MemoryDiagnosis> read_devices(const Fields& fields, Failure& failure) {
  failure.device = Device::try_parse(fields.text("device"));
  if (failure.device == Device() && failure.kind == FailureKind::out_of_memory)
    failure.kind = FailureKind::host_out_of_memory;
  for (const char* name : {"expected", "got"}) {
    if (const auto device = Device::try_parse(fields.text(name)))
      failure.devices.push_back(*device);
  }
  std::ranges::sort(failure.devices);
  return std::nullopt;
}

std::string device(const std::string& name) {
  return "(?P<" + name + R"(>cpu|mps|(?:cuda|rocm|xpu|tpu):\d+))";
}

}  // namespace

std::vector<Form> library_error_forms() {
  return {
      {.id = "gpuwhy_out_of_memory",
       .kind = FailureKind::out_of_memory,
       .phrases = {"what(): Out of memory on", "OutOfMemory: Out of memory on"},
       .patterns = {"memory on " + device("device"), "during {operation}: requested",
                    "requested {requested}, available {free}"},
       .refine = read_devices},
      {.id = "gpuwhy_mismatch",
       .kind = FailureKind::device_mismatch,
       .phrases = {"what(): Device mismatch", "DeviceMismatch: Device mismatch"},
       .patterns = {"during {operation}: expected",
                    "expected " + device("expected") + ", got " + device("got")},
       .summary = "An operation was given data on another device than it expected.",
       .suggestions = {"Move the data to the expected device first."},
       .refine = read_devices},
      {.id = "gpuwhy_unavailable",
       .kind = FailureKind::device_unavailable,
       .phrases = {"what(): Device ", "DeviceUnavailable: Device"},
       .must = device("device") + " is unavailable",
       .patterns = {"Device " + device("device") + " is"},
       .summary = "The program asked for a device that it cannot use.",
       .suggestions =
           {"Check that `gpuwhy status` sees it, and that CUDA_VISIBLE_DEVICES allows it."},
       .refine = read_devices},
  };
}

}  // namespace gpuwhy
