#include "record/scopes/detail_store.h"

#include <unistd.h>

#include "base/files.h"
#include "model/recording_names.h"

namespace gpuwhy {
namespace {

constexpr size_t spills_kept = 4;

}  // namespace

DetailStore::DetailStore(std::string folder, size_t limit_bytes)
    : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

perfetto::TrackId DetailStore::describe(DetailTrack& track) {
  if (track.parent != nullptr) track.track.parent = use(*track.parent);
  track.described_in = file_number_;
  packets_.describe(track.track);
  return track.track.id;
}

Result<> DetailStore::flush(perfetto::TraceFile& recording) {
  if (packets_.size() == 0) return {};
  perfetto::TraceFile& file = current_ ? *current_ : recording;
  const size_t before = file.size();
  auto written = file.append_skippable(packets_.bytes());
  packets_.clear();
  if (!written) return written;
  if (!current_) bytes_in_recording_ += file.size() - std::min(before, file.size());
  const bool is_full = current_ ? file.size() >= limit_bytes_ / 2 / spills_kept
                                : bytes_in_recording_ >= limit_bytes_ / 2;
  return is_full ? start_next_file() : Result<>();
}

Result<> DetailStore::start_next_file() {
  if (spills_.size() == spills_kept) {
    unlink(spills_.front().path.c_str());
    if (!first_lost_) first_lost_ = spills_.front().since;
    spills_.pop_front();
  }
  const std::string path =
      folder_ + "/" + format::recent_file_prefix + std::to_string(++file_number_) + ".pftrace";
  auto file = perfetto::TraceFile::create(path);
  if (!file) return fail(file.error());
  current_ = std::move(*file);
  spills_.push_back({path, now()});
  return {};
}

std::optional<std::pair<Nanos, Nanos>> DetailStore::gap() const {
  if (!first_lost_ || spills_.empty()) return std::nullopt;
  return std::pair(*first_lost_, spills_.front().since);
}

Result<> DetailStore::finish(perfetto::TraceFile& recording) {
  if (auto flushed = flush(recording); !flushed) return flushed;
  current_.reset();
  for (const Spill& spill : spills_) {
    if (auto joined = recording.append_file(spill.path); !joined) return joined;
    unlink(spill.path.c_str());
  }
  return {};
}

}  // namespace gpuwhy
