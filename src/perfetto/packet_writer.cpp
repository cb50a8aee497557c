#include "perfetto/packet_writer.h"

#include <cmath>
#include <protozero/pbf_writer.hpp>
#include <random>

#include "base/text.h"
#include "perfetto/fields.h"

namespace gpuwhy::perfetto {
namespace {

using protozero::pbf_writer;

void add_annotation(pbf_writer& event, const Annotation& annotation) {
  pbf_writer message(event, field::event::annotation);
  message.add_string(field::annotation::name, annotation.name);
  if (const auto* integer = std::get_if<int64_t>(&annotation.value)) {
    message.add_int64(field::annotation::integer, *integer);
  } else if (const auto* real = std::get_if<double>(&annotation.value)) {
    message.add_double(field::annotation::real, *real);
  } else {
    message.add_string(field::annotation::text,
                       valid_utf8(std::get<std::string>(annotation.value)));
  }
}

}  // namespace

// Ids are kept short, since each of millions of packets carries two.
PacketWriter::PacketWriter(Content content) {
  std::random_device entropy;
  sequence_ = 2 * (entropy() % (1 << 19) + 1) + (content == Content::detail ? 1 : 0);
  last_track_ = std::uniform_int_distribution<TrackId>(0, TrackId{1} << 41)(entropy);
}

template <class Fill>
void PacketWriter::packet(const Fill& fill) {
  pbf_writer trace(bytes_);
  pbf_writer message(trace, field::trace::packet);
  message.add_uint32(field::packet::sequence, sequence_);
  fill(message);
}

void PacketWriter::clocks(Nanos boot_time, Nanos unix_time, Nanos monotonic_time) {
  using namespace field::clock;
  constexpr int state_cleared = 1;
  packet([&](pbf_writer& message) {
    message.add_uint32(field::packet::sequence_flags, state_cleared);
    pbf_writer snapshot(message, field::packet::clock_snapshot);
    for (const auto& [id, time] : {std::pair(boottime, boot_time), std::pair(realtime, unix_time),
                                   std::pair(monotonic, monotonic_time)}) {
      pbf_writer clock(snapshot, field::clock_snapshot::clock);
      clock.add_uint32(field::clock_snapshot::clock_id, id);
      clock.add_int64(field::clock_snapshot::clock_time, time.count());
    }
    snapshot.add_enum(field::clock_snapshot::primary, boottime);
  });
}

void PacketWriter::describe(Track& track) {
  if (track.id == 0) track.id = ++last_track_;
  const std::string name = valid_utf8(track.name);
  packet([&](pbf_writer& message) {
    pbf_writer body(message, field::packet::track_descriptor);
    body.add_uint64(field::track::uuid, track.id);
    if (track.parent != 0) body.add_uint64(field::track::parent, track.parent);
    if (track.pid != 0) {
      pbf_writer owner(body, track.thread != 0 ? field::track::thread : field::track::process);
      owner.add_int32(field::owner::pid, track.pid);
      if (track.thread != 0) owner.add_int32(field::owner::thread, track.thread);
      owner.add_string(track.thread != 0 ? field::owner::thread_name : field::owner::process_name,
                       name);
      return;
    }
    body.add_string(field::track::name, name);
    if (track.counter_unit.empty()) return;
    pbf_writer(body, field::track::counter)
        .add_string(field::track::counter_unit_name, track.counter_unit);
  });
}

TrackId PacketWriter::add_track(TrackId parent, std::string_view name,
                                std::string_view counter_unit) {
  Track track{
      .parent = parent, .name = std::string(name), .counter_unit = std::string(counter_unit)};
  describe(track);
  return track.id;
}

// Sizes are worked out beforehand, where pbf_writer would move each message once it knew its own.
void PacketWriter::slice(TrackId track, Nanos begin, Nanos end, std::string_view name) {
  using protozero::length_of_varint;
  const size_t start = bytes_.size();
  bytes_.resize(start + 128 + name.size());
  char* out = &bytes_[start];
  const auto put = [&](field::Tag tag, uint32_t wire_type, uint64_t value) {
    out += protozero::add_varint_to_buffer(out, tag << 3 | wire_type);
    out += protozero::add_varint_to_buffer(out, value);
  };
  const auto put_packet = [&](EventType type, Nanos time, std::string_view text) {
    const size_t text_size = text.empty() ? 0 : 2 + length_of_varint(text.size()) + text.size();
    const size_t event_size = 3 + length_of_varint(track) + text_size;
    put(field::trace::packet, 2,
        3 + length_of_varint(sequence_) + length_of_varint(time.count()) +
            length_of_varint(event_size) + event_size);
    put(field::packet::sequence, 0, sequence_);
    put(field::packet::timestamp, 0, time.count());
    put(field::packet::track_event, 2, event_size);
    put(field::event::type, 0, static_cast<uint64_t>(type));
    put(field::event::track, 0, track);
    if (text.empty()) return;
    put(field::event::name, 2, text.size());
    out += text.copy(out, text.size());
  };
  put_packet(EventType::begin, begin, name);
  put_packet(EventType::end, end, {});
  bytes_.resize(out - bytes_.data());
}

void PacketWriter::counter(TrackId track, Nanos time, double value) {
  packet([&](pbf_writer& message) {
    message.add_int64(field::packet::timestamp, time.count());
    pbf_writer event(message, field::packet::track_event);
    event.add_enum(field::event::type, static_cast<int>(EventType::counter));
    event.add_uint64(field::event::track, track);
    if (std::abs(value) < 0x1p53 && value == std::trunc(value)) {
      event.add_int64(field::event::integer_value, static_cast<int64_t>(value));
    } else {
      event.add_double(field::event::real_value, value);
    }
  });
}

void PacketWriter::event(const Event& event) {
  packet([&](pbf_writer& message) {
    message.add_int64(field::packet::timestamp, event.time.count());
    pbf_writer body(message, field::packet::track_event);
    body.add_enum(field::event::type, static_cast<int>(event.type));
    body.add_uint64(field::event::track, event.track);
    if (!event.name.empty()) body.add_string(field::event::name, valid_utf8(event.name));
    for (const Annotation& annotation : event.annotations) add_annotation(body, annotation);
  });
}

}  // namespace gpuwhy::perfetto
