#include "perfetto/packet_writer.h"

#include <cmath>
#include <protozero/pbf_writer.hpp>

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

// Ids are kept to six bytes, since each of millions of packets carries one.
PacketWriter::PacketWriter(uint64_t seed)
    : sequence_((seed >> 44) + 2), last_track_(seed % (uint64_t{1} << 41)) {}

template <class Fill>
void PacketWriter::packet(const Fill& fill) {
  pbf_writer trace(bytes_);
  pbf_writer message(trace, field::trace::packet);
  message.add_uint32(field::packet::sequence, sequence_);
  fill(message);
}

void PacketWriter::clocks(Nanos boot_time, Nanos unix_time, Nanos monotonic_time) {
  constexpr int realtime = 1;
  constexpr int monotonic = 3;
  constexpr int boottime = 6;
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

TrackId PacketWriter::add_track(TrackId parent, std::string_view name,
                                std::string_view counter_unit) {
  packet([&](pbf_writer& message) {
    pbf_writer track(message, field::packet::track_descriptor);
    track.add_uint64(field::track::uuid, ++last_track_);
    if (parent != 0) track.add_uint64(field::track::parent, parent);
    track.add_string(field::track::name, valid_utf8(name));
    if (counter_unit.empty()) return;
    pbf_writer(track, field::track::counter)
        .add_string(field::track::counter_unit_name, counter_unit.data(), counter_unit.size());
  });
  return last_track_;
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
