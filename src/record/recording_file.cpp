#include "record/recording_file.h"

#include "record/format.h"
#include "record/run_folder.h"

namespace gpuwhy {

RecordingFile::RecordingFile(const std::string& parent_folder, const std::string& program,
                             size_t detail_limit_bytes,
                             std::function<void(const std::string&)> warn)
    : warn_(std::move(warn)) {
  auto folder = make_run_folder(parent_folder, program);
  auto file = folder.and_then([](const std::string& made) {
    return perfetto::TraceFile::create(made + "/" + format::file_name);
  });
  if (file) {
    folder_ = *folder;
    file_ = std::move(*file);
  } else {
    stop(file.error());
  }
  details_.emplace(folder_, detail_limit_bytes);
}

void RecordingFile::stop(const std::string& reason) {
  file_.reset();
  stopped_early_ = true;
  warn_(reason + ". The job goes on, unrecorded.");
}

void RecordingFile::check(const Result<>& written) {
  if (!written) stop("cannot write the recording in " + folder_ + ": " + written.error());
}

void RecordingFile::append(std::string_view packets) {
  constexpr Nanos sync_period = 30s;
  if (file_) check(file_->append(packets));
  if (!file_ || now() - last_sync_ < sync_period) return;
  file_->sync();
  last_sync_ = now();
}

void RecordingFile::flush_details() {
  if (file_) check(details_->flush(*file_));
  details_->packets().clear();
}

void RecordingFile::close() {
  if (file_) check(details_->finish(*file_));
  file_.reset();
}

}  // namespace gpuwhy
