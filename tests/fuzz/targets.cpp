// The libFuzzer targets. Each program is this file under a target's name; see scripts/fuzz.
#include <cerrno>
#include <cstdio>
#include <map>

#include "pjrt/normalise.h"
#include "trace_checks.h"

namespace {

using namespace gpuwhy;

void check_trace(std::string_view bytes) {
  if (const auto fault = test::find_trace_fault(bytes)) {
    std::fputs(fault->c_str(), stderr);
    std::abort();
  }
}

const std::map<std::string_view, void (*)(std::string_view)> targets{
    {"fuzz_chrome_json",
     [](std::string_view bytes) { is_chrome_json(bytes) ? check_trace(bytes) : void(); }},
    {"fuzz_xspace",
     [](std::string_view bytes) {
       if (is_xspace(bytes)) check_trace(bytes);
       std::ignore = pjrt::normalise(bytes, {500'000h, 500'001h}, "host");
     }},
    {"fuzz_recording",
     [](std::string_view bytes) { is_perfetto(bytes) ? check_trace(bytes) : void(); }},
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto target = targets.at(program_invocation_short_name);
  target({data, size});
  return 0;
}
