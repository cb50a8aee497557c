#include "instrument/thread_ring.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "base/environment.h"
#include "base/fd.h"
#include "base/files.h"
#include "instrument/instrument.h"
#include "instrument/nvtx.h"
#include "instrument/process_state.h"

namespace gpuwhy {

constinit thread_local detail::Writer detail::writer;

namespace instrument {
namespace {

using detail::writer;

constexpr uint64_t reserve_for_ends = 1024;

struct Mapping {
  ring::Header* header = nullptr;
  bool counts_tsc = false;
  uint64_t dropped = 0;
  Nanos next_attempt{};
};
constinit thread_local Mapping own;

// The kernel trusts the TSC only where it is steady, and agrees between cores.
bool tsc_is_steady() {
  return detail::ticks() != 0 &&
         read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource") ==
             "tsc\n";
}

void unmap() {
  if (own.header != nullptr) munmap(own.header, ring::total_bytes(writer.mask + 1));
  own.header = nullptr;
}

void leave_ring(void* = nullptr) {
  if (own.header != nullptr) own.header->thread_ended = 1;
  unmap();
  writer = {};
  own = {};
}

bool send_to_recorder(const std::string& socket_name, int memory) {
  const Fd socket = ring::connect_to(socket_name);
  if (!socket) return false;
  ring::Parcel parcel;
  cmsghdr* rights = CMSG_FIRSTHDR(&parcel.message);
  *rights = {CMSG_LEN(sizeof memory), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), &memory, sizeof memory);
  return sendmsg(socket.get(), &parcel.message, MSG_NOSIGNAL) == 1;
}

// The records are allocated now, so that a shortage of memory fails here and not in a later store.
ring::Header* map_ring(const Fd& memory, uint32_t capacity) {
  const auto size = static_cast<off_t>(ring::total_bytes(capacity));
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);  // going past it would raise SIGXFSZ
  if (!memory || static_cast<rlim_t>(size) > file_size.rlim_cur ||
      ftruncate(memory.get(), size) != 0 ||
      fallocate(memory.get(), 0, 0, static_cast<off_t>(ring::names_offset(capacity))) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
    return nullptr;
  }
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (bytes == MAP_FAILED) return nullptr;
  madvise(bytes, size, MADV_DONTFORK);
  constexpr int populate_write = 23;  // Linux 5.14; before that, the first lap takes the faults
  madvise(bytes, ring::names_offset(capacity), populate_write);
  return static_cast<ring::Header*>(bytes);
}

bool move_to_new_ring(uint32_t capacity) {
  if (now() < own.next_attempt) return false;
  own.next_attempt = now() + 1s;  // unless this succeeds
  ProcessState& state = ProcessState::get();
  std::unique_lock lock(state.mutex);
  const std::string socket_name = state.socket_name;
  if (writer.id == 0) writer.id = state.writers++ % 0xfffffff + 1;
  static const pthread_key_t exit_hook = [] {
    pthread_key_t key{};
    pthread_key_create(&key, leave_ring);
    return key;
  }();
  lock.unlock();
  if (socket_name.empty()) return false;

  const Fd memory(memfd_create("gpuwhy-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  ring::Header* header = map_ring(memory, capacity);
  if (header == nullptr) return false;
  if (own.header == nullptr) own.counts_tsc = tsc_is_steady();
  new (header) ring::Header{ring::layout_version,
                            capacity,
                            writer.id,
                            static_cast<int32_t>(syscall(SYS_gettid)),
                            own_rank().value_or(-1),
                            own.counts_tsc,
                            state.incarnation};
  prctl(PR_GET_NAME, header->thread_name.data());
  std::string_view(program_invocation_short_name)
      .copy(header->process_name.data(), header->process_name.size() - 1);
  header->committed = header->taken = writer.head;
  header->dropped = own.dropped;
  if (!send_to_recorder(socket_name, memory.get())) {
    munmap(header, ring::total_bytes(capacity));
    return false;
  }
  unmap();
  own.header = header;
  own.next_attempt = {};
  writer.records =
      reinterpret_cast<detail::Record*>(reinterpret_cast<char*>(header) + ring::records_offset);
  writer.committed = &header->committed;
  writer.mask = capacity - 1;
  writer.known_names = 0;
  pthread_setspecific(exit_hook, header);
  return true;
}

void copy_new_names() {
  ProcessState& state = ProcessState::get();
  const std::lock_guard lock(state.mutex);
  char* names = reinterpret_cast<char*>(own.header) + ring::names_offset(writer.mask + 1);
  state.names.copy(names + writer.known_names, std::string::npos, writer.known_names);
  writer.known_names = state.names.size();
}

bool find_room(uint32_t count, bool is_end) {
  if (own.header == nullptr && !move_to_new_ring(ring::first_capacity)) return false;
  const auto limit = [] {
    return own.header->taken.load(std::memory_order_acquire) + writer.mask + 1 - reserve_for_ends;
  };
  if (writer.head + count > limit() && writer.mask + 1 < ring::last_capacity)
    move_to_new_ring(8 * (writer.mask + 1));
  writer.limit = own.counts_tsc && !nvtx::is_attached() ? limit() : 0;
  return writer.head + count <= limit() + (is_end ? reserve_for_ends : 0);
}

}  // namespace

bool ThreadRing::prepare(uint32_t count, uint32_t name_id, bool is_end) {
  const int saved_errno = errno;
  const uint32_t session = detail::session.load(std::memory_order_relaxed);
  if (writer.session != session) {
    leave_ring();
    writer.session = session;
  }
  const bool has_room = session != 0 && find_room(count, is_end);
  if (has_room && name_id >= writer.known_names) copy_new_names();
  if (!has_room) ++own.dropped;
  if (!has_room && own.header != nullptr)
    own.header->dropped.store(own.dropped, std::memory_order_relaxed);
  errno = saved_errno;
  return has_room;
}

uint64_t ThreadRing::ticks() { return own.counts_tsc ? detail::ticks() : now().count(); }

void ThreadRing::forget_after_fork() {
  writer = {};
  own = {};
}

}  // namespace instrument
}  // namespace gpuwhy
