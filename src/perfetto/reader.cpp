#include "perfetto/reader.h"

#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

#include "base/protobuf.h"
#include "base/text.h"
#include "perfetto/fields.h"
#include "perfetto/trace_file.h"

namespace gpuwhy::perfetto {
namespace {

using proto::bytes;
using proto::fixed64;
using proto::varint;
using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr size_t largest_packet = size_t{16} << 20;

Annotation read_annotation(pbf_reader message) {
  Annotation annotation;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes(field::annotation::name):
        annotation.name = valid_utf8(proto::take_view(message));
        break;
      case varint(field::annotation::integer):
        annotation.value = message.get_int64();
        break;
      case fixed64(field::annotation::real):
        annotation.value = message.get_double();
        break;
      case bytes(field::annotation::text):
        annotation.value = valid_utf8(proto::take_view(message));
        break;
      default:
        message.skip();
    }
  }
  return annotation;
}

void read_owner(pbf_reader message, Track& track) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(field::owner::pid):
        track.pid = message.get_int32();
        break;
      case varint(field::owner::thread):
        track.thread = message.get_int32();
        break;
      case bytes(field::owner::thread_name):
      case bytes(field::owner::process_name):
        track.name = valid_utf8(proto::take_view(message));
        break;
      default:
        message.skip();
    }
  }
}

Track read_track(pbf_reader message) {
  Track track;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(field::track::uuid):
        track.id = message.get_uint64();
        break;
      case varint(field::track::parent):
        track.parent = message.get_uint64();
        break;
      case bytes(field::track::name):
        track.name = valid_utf8(proto::take_view(message));
        break;
      case bytes(field::track::process):
      case bytes(field::track::thread):
        read_owner(message.get_message(), track);
        break;
      case bytes(field::track::counter):
        if (pbf_reader counter = message.get_message();
            counter.next(field::track::counter_unit_name, pbf_wire_type::length_delimited)) {
          track.counter_unit = counter.get_string();
        }
        break;
      default:
        message.skip();
    }
  }
  return track;
}

class Decoder {
 public:
  explicit Decoder(Visitor& visitor) : visitor_(visitor) {}

  // Takes the whole packets off the front of `data`. False if no more can ever be read.
  bool consume(std::string& data) {
    constexpr char packet_tag = bytes(field::trace::packet);
    const char* at = data.data();
    const char* const end = at + data.size();
    bool readable = true;
    while (at != end && readable) {
      const char* body = at + 1;
      uint64_t size = 0;
      try {
        size = protozero::decode_varint(&body, end);
      } catch (const protozero::end_of_buffer_exception&) {
        break;
      } catch (const protozero::exception&) {
        size = ~uint64_t{};
      }
      readable = *at == packet_tag && size <= largest_packet;
      if (!readable || size > static_cast<size_t>(end - body)) break;
      try {
        read_packet<false>(pbf_reader(body, size));
      } catch (const protozero::exception&) {
        ++bad_packets_;
      }
      at = body + size;
      readable = visitor_.wants_more();
    }
    data.erase(0, at - data.data());
    return readable;
  }

  size_t bad_packets() const { return bad_packets_; }

 private:
  template <bool was_compressed>
  void read_packet(pbf_reader packet) {
    uint64_t time = 0;
    std::string_view event;
    while (packet.next()) {
      switch (packet.tag_and_type()) {
        case varint(field::packet::sequence):
          if (packet.get_uint32() % 2 == 1 && !wants_detail_) return;
          break;
        case varint(field::packet::timestamp):
          time = packet.get_uint64();
          break;
        case bytes(field::packet::track_event):
          event = proto::take_view(packet);
          break;
        case bytes(field::packet::track_descriptor):
          visitor_.on_track(read_track(packet.get_message()));
          break;
        case bytes(field::packet::compressed_packets):
          if (const auto view = packet.get_view(); was_compressed || !read_compressed(view)) {
            ++bad_packets_;
          }
          break;
        default:
          packet.skip();
      }
    }
    if (time >= uint64_t{1} << 60) {
      ++bad_packets_;  // no machine has been up for 36 years, and sums of such times overflow
    } else if (event.data() != nullptr) {
      read_event(proto::reader(event), Nanos(time));
    }
  }

  [[gnu::flatten]] bool read_compressed(protozero::data_view deflated) {
    libdeflate_result status = LIBDEFLATE_INSUFFICIENT_SPACE;
    size_t size = 0;
    for (size_t room = size_t{1} << 20;
         status == LIBDEFLATE_INSUFFICIENT_SPACE && room <= largest_packet; room *= 4) {
      inflated_.resize(std::max(room, inflated_.size()));
      status = libdeflate_zlib_decompress(inflater_.get(), deflated.data(), deflated.size(),
                                          inflated_.data(), room, &size);
    }
    if (status != LIBDEFLATE_SUCCESS) return false;
    pbf_reader packets(inflated_.data(), size);
    while (packets.next(field::trace::packet, pbf_wire_type::length_delimited)) {
      read_packet<true>(packets.get_message());
    }
    return true;
  }

  void read_event(pbf_reader message, Nanos time) {
    Event& event = event_;
    event.type = EventType::instant;
    event.time = time;
    event.track = 0;
    event.name.clear();
    event.annotations.clear();
    double value = 0;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case varint(field::event::type):
          event.type = static_cast<EventType>(message.get_enum());
          break;
        case varint(field::event::track):
          event.track = message.get_uint64();
          break;
        case varint(field::event::integer_value):
          value = static_cast<double>(message.get_int64());
          break;
        case fixed64(field::event::real_value):
          value = message.get_double();
          break;
        case bytes(field::event::name):
          event.name = valid_utf8(proto::take_view(message));
          break;
        case bytes(field::event::annotation):
          event.annotations.push_back(read_annotation(message.get_message()));
          break;
        default:
          message.skip();
      }
    }
    if (event.type == EventType::counter) {
      visitor_.on_counter(event.track, time, value);
    } else {
      visitor_.on_event(event);
    }
  }

  Visitor& visitor_;
  bool wants_detail_ = visitor_.wants_detail();
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater_{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  std::string inflated_;
  Event event_;  // kept for its buffers
  size_t bad_packets_ = 0;
};

// Shorter than `size` only at the end of the file.
Result<std::string> read_at(int fd, size_t offset, size_t size) {
  std::string data(size, '\0');
  size_t filled = 0;
  while (filled < size) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(fd, &data[filled], size - filled, static_cast<off_t>(offset + filled)));
    if (got < 0) return fail(errno_text());
    if (got == 0) break;
    filled += got;
  }
  data.resize(filled);
  return data;
}

// A live writer may be compressing the tail. Two reads that agree saw one moment.
Result<std::string> read_steady_tail(int fd, size_t offset, size_t size) {
  auto tail = read_at(fd, offset, size);
  for (int attempt = 0; tail && attempt < 100; ++attempt) {
    auto again = read_at(fd, offset, size);
    if (again == tail) break;
    tail = std::move(again);
  }
  return tail;
}

}  // namespace

Result<Damage> read_trace(int fd, Visitor& visitor) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return fail(errno_text());
  const auto size = static_cast<size_t>(status.st_size);
  const size_t tail_offset = size - std::min(size, changing_tail_bytes);
  // With room for the copy that a compression appends.
  const auto tail = read_steady_tail(fd, tail_offset, size - tail_offset + changing_tail_bytes / 2);
  if (!tail) return fail(tail.error());

  Decoder decoder(visitor);
  std::string data;
  size_t offset = 0;
  bool readable = true;
  while (readable && offset < tail_offset) {
    const auto block = read_at(fd, offset, std::min(tail_offset - offset, size_t{1} << 20));
    if (!block) return fail(block.error());
    if (block->empty()) return fail("it shrank while it was being read");
    offset += block->size();
    readable = decoder.consume(data += *block);
  }
  if (readable) {
    offset += tail->size();
    decoder.consume(data += *tail);
  }
  return Damage{tail_offset + tail->size() - offset + data.size(), decoder.bad_packets()};
}

}  // namespace gpuwhy::perfetto
