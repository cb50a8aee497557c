#include "record/recording_writer.h"

#include <algorithm>

#include "record/format.h"

namespace gpuwhy {
namespace {

// Changes with every sample, so that a recording's length is known even when nothing else moves.
constexpr MetricInfo heartbeat{format::name::heartbeat, "count", MetricKind::counter};

perfetto::PacketWriter start_packets(const JobStart& start) {
  perfetto::PacketWriter packets;
  packets.clocks(start.time, start.unix_time,
                 std::max(start.time - (now() - read_clock(CLOCK_MONOTONIC)), 0ns));
  return packets;
}

}  // namespace

RecordingWriter::RecordingWriter(const JobStart& start)
    : packets_(start_packets(start)),
      start_time_(start.time),
      last_time_(start.time),
      job_(packets_, 0, format::name::job_track),
      host_(packets_, 0, format::name::host_track) {
  job_.write(start.time, format::to_event(start));
}

void RecordingWriter::write_snapshot(const Snapshot& snapshot, const OwnerOf& owner_of) {
  const Nanos time = last_time_ = snapshot.time;
  job_.write(time, heartbeat, {static_cast<double>(++samples_), time});
  host_.write(time, snapshot.host);
  for (const DriverInfo& driver : snapshot.drivers) {
    if (std::ranges::find(drivers_, driver) == drivers_.end()) {
      host_.write(time, format::to_event(driver));
    }
  }
  drivers_ = snapshot.drivers;
  for (const DeviceSnapshot& device : snapshot.devices) {
    const DeviceIdentity& identity = device.identity;
    devices_.try_emplace({identity.vendor, identity.index}, packets_, identity, start_time_)
        .first->second.write(time, device, owner_of);
  }
}

void RecordingWriter::write_job(Nanos time, const Readings<JobMetric>& readings) {
  job_.write(time, readings);
}

void RecordingWriter::write_job_event(Nanos time, perfetto::Event event) {
  job_.write(time, std::move(event));
}

void RecordingWriter::write_exit(const JobExit& exit) {
  for (auto& [key, device] : devices_) device.end_all_stays(std::max(exit.time, last_time_));
  job_.write(exit.time, format::to_event(exit));
}

}  // namespace gpuwhy
