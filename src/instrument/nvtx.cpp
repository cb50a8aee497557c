#include "instrument/nvtx.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

#include "base/environment.h"

namespace gpuwhy::nvtx {
namespace {

constexpr uint64_t pushed = UINT64_MAX;

}  // namespace

bool is_attached() {
  static const bool attached = environment_variable("NVTX_INJECTION64_PATH").has_value();
  return attached;
}

uint64_t begin(const char* name, bool nests) {
  if (!is_attached()) return 0;
  if (!nests) return nvtxRangeStartA(name);
  nvtxRangePushA(name);
  return pushed;
}

void end(uint64_t range) {
  if (range == pushed) {
    nvtxRangePop();
  } else if (range != 0) {
    nvtxRangeEnd(range);
  }
}

}  // namespace gpuwhy::nvtx
#else
namespace gpuwhy::nvtx {

bool is_attached() { return false; }
uint64_t begin(const char*, bool) { return 0; }
void end(uint64_t) {}

}  // namespace gpuwhy::nvtx
#endif
