#include "gpuwhy/errors.h"

#include "explain/memory_cause.h"
#include "library/subscriber.h"

namespace gpuwhy {
namespace {

std::string during(const std::string& operation) {
  return operation.empty() ? "" : " during " + operation;
}

Failure describe(Device device, uint64_t requested, uint64_t available,
                 const std::string& operation, const MemoryDetails& details) {
  return {.kind = FailureKind::out_of_memory,
          .device = device,
          .operation = operation,
          .memory = {requested, details.total_bytes, available, details.allocated_bytes,
                     details.cached_bytes, details.process_bytes, details.limit_bytes}};
}

}  // namespace

DeviceMismatch::DeviceMismatch(Device expected, Device got, const std::string& operation)
    : DeviceError("Device mismatch" + during(operation) + ": expected " + expected.to_string() +
                      ", got " + got.to_string(),
                  operation),
      expected_(expected),
      got_(got) {
  publish_error(*this, std::runtime_error::what());
}

DeviceUnavailable::DeviceUnavailable(Device device, const std::string& operation)
    : DeviceError("Device " + device.to_string() + " is unavailable" + during(operation),
                  operation),
      device_(device) {
  publish_error(*this, std::runtime_error::what());
}

OutOfMemory::OutOfMemory(Device device, uint64_t requested_bytes, uint64_t available_bytes,
                         const std::string& operation, const MemoryDetails& details)
    : DeviceError(
          memory_headline(describe(device, requested_bytes, available_bytes, operation, details)),
          operation),
      device_(device),
      requested_bytes_(requested_bytes),
      available_bytes_(available_bytes),
      details_(details) {
  Failure failure = describe(device, requested_bytes, available_bytes, operation, details);
  const MemoryDiagnosis diagnosis = diagnose_memory(failure.memory);
  conclude_memory_failure(failure, diagnosis);
  cause_ = diagnosis.cause;
  reasoning_ = diagnosis.reasoning;
  suggestions_ = failure.suggestions;
  publish_error(*this, std::runtime_error::what());
}

}  // namespace gpuwhy
