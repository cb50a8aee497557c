#pragma once

#include <functional>
#include <optional>
#include <string>

#include "perfetto/trace_file.h"
#include "record/scopes/detail_store.h"

namespace gpuwhy {

// A run's folder and its recording. After any error it says so once, and discards what follows.
class RecordingFile {
 public:
  RecordingFile(const std::string& parent_folder, const std::string& program,
                size_t detail_limit_bytes, std::function<void(const std::string&)> warn);

  bool is_open() const { return file_.has_value(); }
  bool stopped_early() const { return stopped_early_; }
  const std::string& folder() const { return folder_; }  // empty if it could not be made
  size_t size() const { return file_ ? file_->size() : 0; }
  DetailStore& details() { return *details_; }

  void append(std::string_view packets);
  void flush_details();
  void close();

 private:
  void check(const Result<>& written);
  void stop(const std::string& reason);

  std::function<void(const std::string&)> warn_;
  std::string folder_;
  std::optional<perfetto::TraceFile> file_;
  std::optional<DetailStore> details_;
  Nanos last_sync_ = now();
  bool stopped_early_ = false;
};

}  // namespace gpuwhy
