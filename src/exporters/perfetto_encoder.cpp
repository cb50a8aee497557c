#include "base/text.h"
#include "exporters/encoder.h"
#include "perfetto/compressor.h"
#include "perfetto/event.h"
#include "perfetto/fields.h"

namespace gpuwhy {
namespace {

namespace field = perfetto::field;
using perfetto::EventType;

// Each trace is a sequence, whose names and texts are sent once, at the start.
class PerfettoEncoder : public Encoder {
 public:
  explicit PerfettoEncoder(const Timeline& timeline) : timeline_(timeline) {
    uint64_t next = 1;
    for (const ShownTrace& shown : timeline.traces) {
      TrackIds& ids = ids_.emplace_back();
      ids.first_process = std::exchange(next, next + shown.processes.size());
      for (const ShownTrack& track : shown.tracks)
        ids.first_lanes.push_back(std::exchange(next, next + track.lane_tids.size()));
      ids.first_counter = std::exchange(next, next + shown.trace.counters.size());
    }
  }

  std::unique_ptr<Encoder> clone() const override {
    return std::make_unique<PerfettoEncoder>(timeline_);
  }

  void add_head() override {
    add_clocks();
    // Left plain, so that a reader knows the format by the first bytes.
    packed_ = out_.bytes();
    out_.clear();
    for (trace_ = 0; trace_ < timeline_.traces.size(); ++trace_) {
      constexpr int state_cleared = 1;
      packet([&] { out_.add_varint(field::packet::sequence_flags, state_cleared); });
      add_facts();
      add_dictionary();
      describe_tracks();
    }
  }

  [[gnu::flatten]] void add(const Piece& piece) override {
    trace_ = piece.trace;
    if (piece.is_counter) return add_counter(piece);
    const uint64_t first_lane = ids_[trace_].first_lanes[piece.index];
    for_each_slice(shown(), piece, [&](const Slice& slice, auto flow_ends, const auto& arguments) {
      add_slice(slice, first_lane + slice.lane, flow_ends, arguments);
    });
  }

  void add_tail() override {}

  void pack() override {
    compressor_.compress(out_.bytes(), false, packed_);
    out_.clear();
  }

  bool deliver(const Sink& sink) override {
    const bool goes_on = sink(packed_);
    packed_.clear();
    return goes_on;
  }

 private:
  struct TrackIds {
    uint64_t first_process = 0;
    std::vector<uint64_t> first_lanes;
    uint64_t first_counter = 0;
  };

  const ShownTrace& shown() const { return timeline_.traces[trace_]; }

  template <class Fill>
  void packet(const Fill& fill) {
    out_.add_message(field::trace::packet, [&] {
      out_.add_varint(field::packet::sequence, trace_ + 2);
      fill();
    });
  }

  template <class Fill>
  void event(EventType type, Nanos time, uint64_t track, const Fill& fill) {
    packet([&] {
      out_.add_varint(field::packet::timestamp, (time + shown().shift).count());
      out_.add_message(field::packet::track_event, [&] {
        out_.add_varint(field::event::type, static_cast<uint64_t>(type));
        out_.add_varint(field::event::track, track);
        fill();
      });
    });
  }

  void add_clocks() {
    const auto clock = [&](int id, Nanos time) {
      out_.add_message(field::clock_snapshot::clock, [&] {
        out_.add_varint(field::clock_snapshot::clock_id, id);
        out_.add_varint(field::clock_snapshot::clock_time, time.count());
      });
    };
    packet([&] {
      out_.add_message(field::packet::clock_snapshot, [&] {
        clock(field::clock::boottime, 0ns);
        if (timeline_.unix_origin > 0ns) clock(field::clock::realtime, *timeline_.unix_origin);
        out_.add_varint(field::clock_snapshot::primary, field::clock::boottime);
      });
    });
  }

  void add_facts() {
    const std::string prefix = shown().label.empty() ? "" : shown().label + ": ";
    for (const TraceFact& fact : shown().trace.facts) {
      packet([&] {
        out_.add_message(field::packet::chrome_events, [&] {
          out_.add_message(field::metadata::entry, [&] {
            out_.add_bytes(field::metadata::name, prefix + fact.key);
            out_.add_bytes(field::metadata::text, fact.value);
          });
        });
      });
    }
  }

  void intern(field::Tag table, size_t index, std::string_view text) {
    packet([&] {
      out_.add_message(field::packet::interned_data, [&] {
        out_.add_message(table, [&] {
          out_.add_varint(field::interned::id, index + 1);
          out_.add_bytes(field::interned::text, text);
        });
      });
    });
  }

  void add_dictionary() {
    const Trace& trace = shown().trace;
    for (size_t i = 0; i < trace.names.size(); ++i) {
      const SliceName& name = trace.names[i];
      intern(field::interned::event_names, i, name.text);
      if (!name.category.empty()) intern(field::interned::categories, i, name.category);
      if (!name.long_text.empty())
        intern(field::interned::annotation_texts, trace.texts.size() + i, name.long_text);
    }
    for (size_t i = 0; i < trace.texts.size(); ++i) {
      intern(field::interned::annotation_names, i, trace.texts[i]);
      if (trace.format == TraceFormat::xspace)
        intern(field::interned::annotation_texts, i, trace.texts[i]);
    }
    intern(field::interned::annotation_names, trace.texts.size(), "long_name");
  }

  template <class Fill>
  void describe(uint64_t id, field::Tag kind, const Fill& fill,
                const TraceCounter* counter = nullptr) {
    packet([&] {
      out_.add_message(field::packet::track_descriptor, [&] {
        out_.add_varint(field::track::uuid, id);
        if (counter != nullptr) {
          out_.add_varint(field::track::parent, ids_[trace_].first_process + counter->process);
          out_.add_bytes(field::track::name,
                         counter->name + (counter->series.empty() ? "" : " ") + counter->series);
        }
        out_.add_message(kind, fill);
      });
    });
  }

  void describe_tracks() {
    const Trace& trace = shown().trace;
    const TrackIds& ids = ids_[trace_];
    for (size_t i = 0; i < trace.processes.size(); ++i) {
      const ShownProcess& process = shown().processes[i];
      if (process.pid == 0) continue;
      describe(ids.first_process + i, field::track::process, [&] {
        out_.add_varint(field::owner::pid, process.pid);
        out_.add_bytes(field::owner::process_name, process.name);
      });
    }
    for (size_t i = 0; i < trace.tracks.size(); ++i) {
      const std::vector<int32_t>& tids = shown().tracks[i].lane_tids;
      for (size_t lane = 0; lane < tids.size(); ++lane) {
        describe(ids.first_lanes[i] + lane, field::track::thread, [&] {
          out_.add_varint(field::owner::pid, shown().processes[trace.tracks[i].process].pid);
          out_.add_varint(field::owner::thread, tids[lane]);
          out_.add_bytes(field::owner::thread_name, lane_name(trace.tracks[i], lane));
        });
      }
    }
    for (size_t i = 0; i < trace.counters.size(); ++i) {
      const TraceCounter& counter = trace.counters[i];
      const auto add_unit = [&] {
        if (!counter.unit.empty()) out_.add_bytes(field::track::counter_unit_name, counter.unit);
      };
      if (!counter.points.empty())
        describe(ids.first_counter + i, field::track::counter, add_unit, &counter);
    }
  }

  // Perfetto sorts by time and keeps the file's order among equals, so an end may follow its begin
  // at once: slices come in order, the outer first.
  void add_slice(const Slice& slice, uint64_t track, std::span<const FlowEnd> flow_ends,
                 std::span<const ShownArgument> arguments) {
    const Trace& trace = shown().trace;
    const SliceName& name = trace.names[slice.name];
    const bool is_instant = name.instant_scope != 0 || slice.begin == slice.end;
    event(is_instant ? EventType::instant : EventType::begin, slice.begin, track, [&] {
      out_.add_varint(field::event::name_id, slice.name + 1);
      if (!name.category.empty()) out_.add_varint(field::event::category_id, slice.name + 1);
      for (const ShownArgument& argument : arguments) add_argument(argument);
      if (!name.long_text.empty())
        add_argument(
            {{trace.texts.size(), ArgumentKind::shared_text, trace.texts.size() + slice.name}});
      for (const FlowEnd& end : flow_ends)
        out_.add_fixed64(end.is_start ? field::event::flow : field::event::ending_flow, end.id);
    });
    if (!is_instant) event(EventType::end, slice.end, track, [] {});
  }

  void add_argument(const ShownArgument& argument) {
    out_.add_message(field::event::annotation, [&] {
      if (argument.earlier_uses == 0) {
        out_.add_varint(field::annotation::name_id, argument.key + 1);
      } else {
        out_.add_bytes(field::annotation::name, argument.repeated_name(shown().trace));
      }
      switch (argument.kind) {
        case ArgumentKind::real:
          return out_.add_fixed64(field::annotation::real, argument.bits);
        case ArgumentKind::unsigned_integer:
          return out_.add_varint(field::annotation::unsigned_integer, argument.bits);
        case ArgumentKind::integer:
          return out_.add_varint(field::annotation::integer, argument.bits);
        case ArgumentKind::shared_text:
          return out_.add_varint(field::annotation::text_id, argument.bits + 1);
        case ArgumentKind::bytes:
        case ArgumentKind::gzip_text:
          return add_text(opaque_as_text(argument));
        default:
          if (argument.kind == ArgumentKind::json &&
              (argument.text == "true" || argument.text == "false"))
            return out_.add_varint(field::annotation::boolean, argument.text == "true" ? 1 : 0);
          return add_text(argument.text);
      }
    });
  }

  void add_text(std::string_view text) {
    if (is_ascii(text)) return out_.add_bytes(field::annotation::text, text);
    out_.add_bytes(field::annotation::text, valid_utf8(text));
  }

  void add_counter(const Piece& piece) {
    const TraceCounter& counter = shown().trace.counters[piece.index];
    for (size_t i = piece.begin; i < piece.end; ++i) {
      const TraceCounter::Point& point = counter.points[i];
      event(EventType::counter, point.time, ids_[trace_].first_counter + piece.index, [&] {
        out_.add_fixed64(field::event::real_value, std::bit_cast<uint64_t>(point.value));
      });
    }
  }

  const Timeline& timeline_;
  std::vector<TrackIds> ids_;
  size_t trace_ = 0;
  proto::Writer out_;
  perfetto::Compressor compressor_{perfetto::Compressor::Aim::speed};
  std::string packed_;
};

}  // namespace

std::unique_ptr<Encoder> make_perfetto_encoder(const Timeline& timeline) {
  return std::make_unique<PerfettoEncoder>(timeline);
}

}  // namespace gpuwhy
