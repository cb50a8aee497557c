#include "record/tables.h"

#include <fcntl.h>

#include <cmath>
#include <map>
#include <unordered_map>

#include "base/fd.h"
#include "perfetto/reader.h"
#include "record/activity_format.h"
#include "record/format.h"
#include "record/loader.h"

namespace gpuwhy {
namespace {

class TableReader : public perfetto::Visitor {
 public:
  TableReader(const Run& run, const std::function<void(const SeriesRow&)>& on_point,
              const std::function<void(const StepRow&)>& on_step)
      : start_(run.start.time), on_point_(on_point), on_step_(on_step) {
    for (const ProcessActivity& process : run.processes)
      processes_[process.identity.pid] = process.identity;
  }

  bool wants_more() const override { return true; }
  bool wants_detail() const override { return true; }
  void on_track(const perfetto::Track& track) override { tracks_[track.id] = track; }

  void on_counter(perfetto::TrackId id, Nanos time, double value) override {
    if (!on_point_) return;
    const perfetto::Track& track = tracks_[id];
    const perfetto::Track& parent = tracks_[track.parent];
    if (parent.pid != 0)
      return on_point_({since_start(time), processes_[parent.pid].label(), track.name, value});
    const std::string_view metric = std::string_view(track.name).substr(track.name.rfind(' ') + 1);
    on_point_({since_start(time), parent.name, metric, std::round(value * 1000) / 1000});
  }

  void on_event(const perfetto::Event& event) override {
    const perfetto::Track& track = tracks_[event.track];
    if (on_point_ && event.name == format::name::missing) {
      for (const perfetto::Annotation& metric : event.annotations) {
        on_point_({since_start(event.time), track.name, metric.name, std::nullopt});
      }
    } else if (event.name == format::name::step && event.integer("step")) {
      open_steps_[event.track] = event;
    } else if (const auto open = open_steps_.extract(event.track); open && on_step_) {
      const perfetto::Event& begin = open.mapped();
      const ProcessIdentity& process = processes_[tracks_[track.parent].pid];
      on_step_({process.rank, process.pid, begin.integer("step").value_or(0),
                since_start(begin.time), to_seconds(event.time - begin.time),
                to_seconds(begin.nanos("input_ns"))});
    }
  }

 private:
  double since_start(Nanos time) const { return to_seconds(time - start_); }

  Nanos start_;
  const std::function<void(const SeriesRow&)>& on_point_;
  const std::function<void(const StepRow&)>& on_step_;
  std::map<int, ProcessIdentity> processes_;
  std::unordered_map<perfetto::TrackId, perfetto::Track> tracks_;
  std::unordered_map<perfetto::TrackId, perfetto::Event> open_steps_;
};

}  // namespace

Result<> read_tables(const std::string& recording,
                     const std::function<void(const SeriesRow&)>& on_point,
                     const std::function<void(const StepRow&)>& on_step) {
  const auto run = load_recording(recording);
  if (!run) return fail(run.error());
  TableReader reader(*run, on_point, on_step);
  const Fd file(open(recording.c_str(), O_RDONLY | O_CLOEXEC));
  const auto damage = perfetto::read_trace(file.get(), reader);
  if (!damage) return fail("cannot read " + recording + ": " + damage.error());
  if (damage->bad_packets == 0) return {};
  return fail(std::to_string(damage->bad_packets) + " damaged packets of " + recording +
              " were skipped");
}

}  // namespace gpuwhy
