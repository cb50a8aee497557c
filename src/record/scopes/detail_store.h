#pragma once

#include <deque>
#include <optional>
#include <string>

#include "perfetto/packet_writer.h"
#include "perfetto/trace_file.h"

namespace gpuwhy {

// A track of scopes, steps or a metric. It is described anew in each file that it is used in.
struct DetailTrack {
  perfetto::Track track;
  DetailTrack* parent = nullptr;
  int described_in = -1;
};

// Keeps each scope and step, within a limit on their size. The first half of the limit goes
// straight into the recording. After that they go to a few files beside it, of which the oldest is
// deleted in turn, and which join the recording at the end.
class DetailStore {
 public:
  DetailStore(std::string folder, size_t limit_bytes);

  // The track's number, once the current file has its description.
  perfetto::TrackId use(DetailTrack& track) {
    return track.described_in == file_number_ ? track.track.id : describe(track);
  }
  perfetto::PacketWriter& packets() { return packets_; }

  bool is_past_first_half() const { return file_number_ > 0; }

  // What is not kept, if anything: from when to when.
  std::optional<std::pair<Nanos, Nanos>> gap() const;

  Result<> flush(perfetto::TraceFile& recording);
  Result<> finish(perfetto::TraceFile& recording);

 private:
  struct Spill {
    std::string path;
    Nanos since;
  };

  perfetto::TrackId describe(DetailTrack& track);
  Result<> start_next_file();

  std::string folder_;
  size_t limit_bytes_;
  perfetto::PacketWriter packets_{perfetto::PacketWriter::Content::detail};
  int file_number_ = 0;
  size_t bytes_in_recording_ = 0;
  std::optional<perfetto::TraceFile> current_;
  std::deque<Spill> spills_;
  std::optional<Nanos> first_lost_;
};

}  // namespace gpuwhy
