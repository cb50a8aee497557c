#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "instrument/instrument.h"
#include "instrument/nvtx.h"
#include "instrument/thread_ring.h"

namespace gpuwhy {
namespace {

using detail::Kind;
using detail::pack;
using detail::Record;
using detail::writer;
using instrument::ThreadRing;

bool is_on() { return detail::session.load(std::memory_order_relaxed) != 0; }

// A record and the raw bytes after it are committed together, so a killed process leaves no half.
void push_with_payload(Kind kind, uint32_t subject, uint32_t name_id,
                       std::span<const char> payload) {
  const auto extra = static_cast<uint32_t>((payload.size() + sizeof(Record) - 1) / sizeof(Record));
  if (!ThreadRing::prepare(1 + extra, name_id, false)) return;
  writer.records[writer.head++ & writer.mask] = {ThreadRing::ticks(), subject, pack(kind, extra)};
  for (size_t at = 0; at < payload.size(); at += sizeof(Record)) {
    std::memcpy(&writer.records[writer.head++ & writer.mask], &payload[at],
                std::min(sizeof(Record), payload.size() - at));
  }
  writer.committed->store(writer.head, std::memory_order_release);
}

}  // namespace

detail::Token detail::begin_slowly(Name& name, uint32_t lane) noexcept {
  if (name.id == UINT32_MAX) name.id = instrument::intern(name.text).id.load();
  Token token{.nvtx_range = nvtx::begin(name.text, lane == 0)};
  if (ThreadRing::prepare(1, name.id, false)) {
    token.position = writer.push({ThreadRing::ticks(), name.id, pack(Kind::begin, lane)});
    token.writer = writer.id;
  }
  return token;
}

void detail::end_slowly(Token token) noexcept {
  if (token.writer != 0 && ThreadRing::prepare(1, 0, true)) {
    writer.push({ThreadRing::ticks(), token.position, pack(Kind::end, token.writer)});
  }
  nvtx::end(token.nvtx_range);
}

Scope::Scope(std::string_view name) noexcept
    : token_(is_on() ? detail::begin(instrument::intern(name)) : detail::Token{}) {}

void step() noexcept { instrument::mark_step(Kind::step); }

void metric(std::string_view name, double value) noexcept {
  if (!is_on()) return;
  const uint32_t id = instrument::intern(name).id;
  push_with_payload(Kind::metric, id, id, std::bit_cast<std::array<char, sizeof value>>(value));
}

void instrument::mark_step(Kind kind) noexcept {
  if (is_on()) push_with_payload(kind, 0, 0, {});
}

void instrument::mark(std::string_view text) noexcept {
  text = text.substr(0, ring::longest_mark);
  if (is_on()) push_with_payload(Kind::mark, text.size(), 0, text);
}

}  // namespace gpuwhy
