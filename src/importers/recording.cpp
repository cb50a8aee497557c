#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/files.h"
#include "importers/trace_builder.h"
#include "model/recording_names.h"
#include "perfetto/reader.h"

namespace gpuwhy {
namespace {

using perfetto::EventType;
using perfetto::TrackId;

// Each of the recording's top tracks becomes a process.
class RecordingImporter : public perfetto::Visitor {
 public:
  explicit RecordingImporter(TraceBuilder& builder) : builder_(builder), trace_(builder.trace) {}

  bool wants_detail() const override { return true; }
  bool wants_more() const override { return version ? version <= format::version : items_ < 16; }

  void on_track(const perfetto::Track& track) override {
    ++items_;
    if (places_.contains(track.id)) return;
    const auto parent = places_.find(track.parent);
    Place place;
    if (parent != places_.end()) {
      place.process = parent->second.process;
    } else {
      place.process = trace_.processes.size();
      trace_.processes.push_back({track.name, number_or_none(track.pid)});
    }
    place.is_counter = !track.counter_unit.empty();
    if (place.is_counter) {
      place.index = trace_.counters.size();
      trace_.counters.push_back({place.process, track.name, "", track.counter_unit});
    } else {
      place.index = trace_.tracks.size();
      trace_.tracks.push_back({.process = place.process,
                               .name = track.name,
                               .id = number_or_none(track.thread),
                               .kind = track.thread != 0 ? TrackKind::host : TrackKind::other});
    }
    places_[track.id] = place;
  }

  void on_counter(TrackId track, Nanos time, double value) override {
    if (const Place* place = find(track, true))
      trace_.counters[place->index].points.push_back({time, value});
  }

  void on_event(const perfetto::Event& event) override {
    const Place* place = find(event.track, false);
    if (place == nullptr) return;
    if (event.name == format::name::start && !version) read_start(event);
    arguments_.clear();
    for (const perfetto::Annotation& annotation : event.annotations)
      arguments_.push_back({annotation.name, to_argument(annotation)});
    const std::string stack = std::to_string(place->index);
    if (event.type == EventType::end) return builder_.end(event.time, arguments_, stack);
    if (event.type != EventType::begin) {
      builder_.add(place->index, builder_.name(event.name, "", 't'), {event.time, event.time},
                   arguments_);
      return;
    }
    const uint32_t slice =
        builder_.begin(place->index, builder_.name(event.name, ""), event.time, arguments_, stack);
    if (const auto step = event.integer(format::name::step))
      trace_.tracks[place->index].links.push_back({uint64_t(*step), slice, 0, LinkRole::step});
  }

  std::optional<int64_t> version;

 private:
  struct Place {
    uint32_t process = 0;
    uint32_t index = 0;
    bool is_counter = false;
  };

  static std::optional<int64_t> number_or_none(int id) {
    return id != 0 ? std::optional<int64_t>(id) : std::nullopt;
  }

  static Argument to_argument(const perfetto::Annotation& annotation) {
    if (const auto* integer = std::get_if<int64_t>(&annotation.value))
      return {.kind = ArgumentKind::integer, .bits = static_cast<uint64_t>(*integer)};
    if (const auto* real = std::get_if<double>(&annotation.value))
      return {.kind = ArgumentKind::real, .bits = std::bit_cast<uint64_t>(*real)};
    return {.kind = ArgumentKind::text, .text = std::get<std::string>(annotation.value)};
  }

  const Place* find(TrackId track, bool is_counter) {
    ++items_;
    const auto found = places_.find(track);
    if (found != places_.end() && found->second.is_counter == is_counter) return &found->second;
    ++trace_.skipped_events;
    return nullptr;
  }

  void read_start(const perfetto::Event& event) {
    version = event.integer(format::name::version_argument);
    trace_.hostname = event.text(format::name::hostname_argument);
    trace_.unix_base =
        std::min(event.nanos(format::name::unix_time_argument), time_limit) - event.time;
  }

  TraceBuilder& builder_;
  Trace& trace_;
  boost::unordered_flat_map<TrackId, Place> places_;
  std::vector<NamedArgument> arguments_;
  size_t items_ = 0;
};

// A run that is live, or whose recorder was killed, has its latest scopes in files of their own.
std::vector<Fd> open_recent_detail(const std::filesystem::path& recording) {
  std::vector<Fd> files;
  if (recording.filename() != format::file_name) return files;
  const std::filesystem::path folder = std::filesystem::absolute(recording).parent_path();
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with(format::recent_file_prefix) || !name.ends_with(".pftrace")) continue;
    if (Fd file(open((folder / name).c_str(), O_RDONLY | O_CLOEXEC)); file)
      files.push_back(std::move(file));
  }
  return files;
}

}  // namespace

bool is_perfetto(std::string_view head) {
  return head.starts_with('\n') &&
         std::ranges::any_of(head, [](char byte) { return byte >= 0 && byte < '\t'; });
}

Imported import_recording(InputStream& input, Trace trace, const ImportOptions& options) {
  std::vector<Fd> files = open_recent_detail(trace.path);
  auto recording = as_plain_file(input, options);
  auto builder = TraceBuilder::create(std::move(trace), options);
  if (!recording || !builder) return unreadable(recording ? builder.error() : recording.error());
  files.insert(files.begin(), std::move(*recording));
  RecordingImporter importer(*builder);
  size_t unread_bytes = 0;
  for (const Fd& file : files) {
    const auto damage = perfetto::read_trace(file.get(), importer);
    if (!damage) return unreadable(damage.error());
    if (!importer.version)
      return foreign(
          "of Perfetto traces, only those of gpuwhy run can be read; for convert's output, give "
          "the trace that it was made from");
    if (importer.version > format::version)
      return unreadable("it was recorded by a later gpuwhy: upgrade this one");
    builder->trace.skipped_events += static_cast<int64_t>(damage->bad_packets);
    unread_bytes += damage->unread_bytes;
  }
  if (const int64_t skipped = builder->trace.skipped_events; skipped > 0 || unread_bytes > 0) {
    builder->trace.warnings.push_back(
        fmt::format("It is torn or damaged: {} packets and its last {} bytes could not be read.",
                    skipped, unread_bytes));
  }
  if (const auto finished = builder->finish(); !finished) return unreadable(finished.error());
  return std::move(builder->trace);
}

}  // namespace gpuwhy
