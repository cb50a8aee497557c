#pragma once

#include <string>

#include "base/result.h"
#include "gpuwhy/pjrt_profiler.h"
#include "pjrt/abi.h"

namespace gpuwhy::pjrt {

// absl::StatusCode
inline constexpr int unknown_error = 2, invalid_argument = 3, not_found = 5,
                     failed_precondition = 9;

Result<const PJRT_Api*> load_plugin(const std::string& path);

// Its profiler, or why it has none.
Result<const abi::ProfilerApi*> find_profiler(const PJRT_Api* api);

// Owns one of a plugin's profilers.
class PluginSession {
 public:
  explicit PluginSession(const abi::ProfilerApi& api) : api_(api) {}
  PluginSession(const PluginSession&) = delete;
  PluginSession& operator=(const PluginSession&) = delete;
  ~PluginSession();

  ProfilerStatus start(const ProfilerOptions& options);
  ProfilerStatus stop();
  ProfilerStatus collect(std::string& bytes);

 private:
  ProfilerStatus take(abi::Error* error, const char* doing) const;
  void destroy();

  const abi::ProfilerApi& api_;
  abi::Profiler* profiler_ = nullptr;
  bool is_running_ = false;
};

}  // namespace gpuwhy::pjrt
