#pragma once

#include <cstdint>

// Mirrors scopes as NVTX ranges while Nsight is attached. Built without NVIDIA's header, it never
// is.
namespace gpuwhy::nvtx {

bool is_attached();

// 0 if no range was begun. Nsight ties kernels only to ranges that nest on a thread.
uint64_t begin(const char* name, bool nests);
void end(uint64_t range);

}  // namespace gpuwhy::nvtx
