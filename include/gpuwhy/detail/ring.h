#pragma once

#include <atomic>
#include <cstdint>

#include "gpuwhy/export.h"

#if defined(__x86_64__)
#include <x86intrin.h>
#endif

// What scope.h must inline. None of it is for use by programs.
namespace gpuwhy::detail {

enum class Kind : uint8_t { begin, end, step, step_end, step_cancel, metric, mark };

struct Record {
  uint64_t ticks;
  uint32_t subject;  // a name; for an end, the position of its begin; for a mark, its length
  uint32_t detail;   // the Kind in 4 bits, then a lane; for an end, the writer of its begin
};
static_assert(sizeof(Record) == 16);

constexpr uint32_t pack(Kind kind, uint32_t rest) {
  return rest << 4 | static_cast<uint32_t>(kind);
}

// One thread's end of its ring.
struct Writer {
  uint32_t session = 0;
  uint32_t known_names = 0;  // the ring has every name below this
  uint32_t id = 0;
  uint32_t mask = 0;
  uint64_t head = 0;
  uint64_t limit = 0;  // below this position a record needs no checks
  Record* records = nullptr;
  std::atomic<uint64_t>* committed = nullptr;

  uint32_t push(Record record) {
    const uint64_t position = head;
    records[position & mask] = record;
    committed->store(head = position + 1, std::memory_order_release);
    return static_cast<uint32_t>(position);
  }
};

// A name's number, found on first use.
struct Name {
  const char* text;
  std::atomic<uint32_t> id{UINT32_MAX};
};

// An open scope. With no writer and no range it was not recorded, and needs no end.
struct Token {
  uint32_t position = 0;
  uint32_t writer = 0;
  uint64_t nvtx_range = 0;
};

extern GPUWHY_API std::atomic<uint32_t> session;  // 0 while nobody is listening
extern GPUWHY_API constinit thread_local Writer writer;

GPUWHY_API Token begin_slowly(Name& name, uint32_t lane) noexcept;
GPUWHY_API void end_slowly(Token token) noexcept;

// Without the TSC, `limit` stays 0, and the slow path reads the system's clock.
inline uint64_t ticks() {
#if defined(__x86_64__)
  return __rdtsc();
#else
  return 0;
#endif
}

inline Token begin(Name& name, uint32_t lane = 0) noexcept {
  const uint32_t current = session.load(std::memory_order_relaxed);
  if (current == 0) return {};
  Writer& own = writer;
  const uint32_t id = name.id.load(std::memory_order_relaxed);
  if (own.session != current || id >= own.known_names || own.head >= own.limit) [[unlikely]] {
    return begin_slowly(name, lane);
  }
  return {own.push({ticks(), id, pack(Kind::begin, lane)}), own.id};
}

inline void end(Token token) noexcept {
  if (token.writer == 0 && token.nvtx_range == 0) return;
  Writer& own = writer;
  if (own.head >= own.limit) [[unlikely]]
    return end_slowly(token);
  own.push({ticks(), token.position, pack(Kind::end, token.writer)});
}

}  // namespace gpuwhy::detail
