#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace gpuwhy {

// For tables of many megabytes, where faulting in small pages costs more than filling them.
template <class T>
void reserve_on_huge_pages(std::vector<T>& table, size_t count) {
  constexpr size_t page = 4096;
  table.reserve(count);
  const size_t bytes = count * sizeof(T);
  if (bytes < 4 << 20) return;
  char* start = reinterpret_cast<char*>(table.data());
  madvise(start + (page - reinterpret_cast<uintptr_t>(start) % page), bytes - page, MADV_HUGEPAGE);
}

}  // namespace gpuwhy
