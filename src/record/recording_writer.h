#pragma once

#include <map>

#include "model/run.h"
#include "record/device_writer.h"

namespace gpuwhy {

// Turns a job's life into the packets of a recording.
class RecordingWriter {
 public:
  explicit RecordingWriter(const JobStart& start);
  RecordingWriter(const RecordingWriter&) = delete;
  RecordingWriter& operator=(const RecordingWriter&) = delete;

  void write_snapshot(const Snapshot& snapshot, const OwnerOf& owner_of);
  void write_job(Nanos time, const Readings<JobMetric>& readings);
  void write_job_event(Nanos time, perfetto::Event event);
  void write_exit(const JobExit& exit);

  perfetto::PacketWriter& packets() { return packets_; }

  // Whole packets, for a TraceFile.
  std::string take() { return packets_.take(); }

 private:
  perfetto::PacketWriter packets_;
  Nanos start_time_;
  Nanos last_time_;
  CounterGroup job_;
  CounterGroup host_;
  std::vector<DriverInfo> drivers_;
  std::map<std::pair<std::string, int>, DeviceWriter> devices_;  // by vendor and index
  int64_t samples_ = 0;
};

}  // namespace gpuwhy
