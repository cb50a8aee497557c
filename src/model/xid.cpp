#include "model/xid.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace gpuwhy {
namespace {

using enum XidClass;

constexpr std::string_view reset =
    "Reset the GPU (nvidia-smi -r) or restart the machine, then resume from a checkpoint.";
constexpr std::string_view check_driver =
    "Reset the GPU or restart the machine. If it recurs, try another driver version.";
constexpr std::string_view retire = "Reset the GPU, take it out of service and contact the vendor.";
constexpr std::string_view check_link =
    "Reset the GPUs. If it recurs, have the NVLink connections reseated and diagnosed.";

// The codes' meanings follow NVIDIA's Xid catalogue; the blame is our reading of it.
constexpr auto xids = std::to_array<XidInfo>({
    {8, program, "the GPU stopped processing a program's work",
     "Restart the job; suspect the card if different programs hit this."},
    {13, program, "a kernel raised an exception",
     "Run the job under compute-sanitizer. Suspect the card if different programs hit this."},
    {31, program, "a kernel accessed an unmapped address",
     "Run the job under compute-sanitizer to find the bad access."},
    {43, program, "the program's work was stopped after a fault",
     "Read the job's earlier error; the GPU itself needs nothing."},
    {45, companion, "clean-up after another event", "Follow the other Xid, if there is one."},
    {46, hardware, "the GPU stopped processing", reset},
    {48, hardware, "an uncorrectable double-bit memory error",
     "Drain and reset the GPU, then resume from a checkpoint made before the error."},
    {54, hardware, "the card's auxiliary power is not connected", "Have its power cables checked."},
    {62, hardware, "an internal controller halted", reset},
    {63, notice, "a bad memory row is queued for replacement", "Reset the GPU when convenient."},
    {64, hardware, "a bad memory row could not be replaced", retire},
    {74, hardware, "an NVLink error", check_link},
    {79, hardware, "the GPU fell off the PCIe bus",
     "Restart the machine. Have the card's power, cooling and seating checked, and contact the "
     "vendor if it recurs."},
    {92, notice, "many corrected memory errors", "Keep running, and report it to the operator."},
    {94, hardware, "a memory error confined to one program",
     "Restart the job from a checkpoint, and reset the GPU when convenient."},
    {95, hardware, "a memory error that was not confined",
     "Stop all work on this GPU and reset it, or restart the machine."},
    {109, hardware, "a context switch timed out", reset},
    {110, hardware, "a security fault", reset},
    {119, hardware, "the GSP firmware timed out", check_driver},
    {120, hardware, "the GSP firmware failed", check_driver},
    {136, hardware, "a link failed to train", check_link},
    {140, hardware, "an unrecovered memory error", retire},
    {143, hardware, "the GPU failed to initialise", retire},
    {154, companion, "the recovery that another Xid needs", "Do what the kernel log's line names."},
    {158, hardware, "a fatal timeout inside the GPU", reset},
});

}  // namespace

XidInfo describe_xid(int code) {
  const auto* found = std::ranges::find(xids, code, &XidInfo::code);
  if (found != xids.end()) return *found;
  if (is_nvlink_report(code)) return {code, notice, "an NVLink error", check_link};
  return {code, unlisted, "a GPU error that gpuwhy has no entry for",
          "Look the code up in NVIDIA's Xid catalogue."};
}

std::string xid_label(int code) {
  return fmt::format("Xid {} ({})", code, describe_xid(code).meaning);
}

}  // namespace gpuwhy
