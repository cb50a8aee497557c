#pragma once

// The names in a run's folder and its recording. docs/recording.md describes them.
namespace gpuwhy::format {

inline constexpr int version = 1;
inline constexpr const char* file_name = "recording.pftrace";
inline constexpr const char* recent_file_prefix = "recent-";
inline constexpr const char* profiles_folder = "profiles";

namespace name {
inline constexpr const char* job_track = "job";
inline constexpr const char* host_track = "host";
inline constexpr const char* heartbeat = "samples";
inline constexpr const char* process_count = "process_count";

inline constexpr const char* start = "job started";
inline constexpr const char* exit = "job ended";
inline constexpr const char* end_request = "told to end";
inline constexpr const char* driver = "driver";
inline constexpr const char* launcher = "launcher";
inline constexpr const char* note = "note";
inline constexpr const char* excerpt = "output";
inline constexpr const char* missing = "readings missing";
inline constexpr const char* device = "device";
inline constexpr const char* state = "state";
inline constexpr const char* xid = "Xid";
inline constexpr const char* tenant = "process";

inline constexpr const char* version_argument = "format_version";
inline constexpr const char* hostname_argument = "hostname";
inline constexpr const char* unix_time_argument = "unix_time_ns";

inline constexpr const char* process = "instrumented process";
inline constexpr const char* step_window = "steps";
inline constexpr const char* progress = "progress";
inline constexpr const char* scope_total = "scope total";
inline constexpr const char* dropped = "dropped";
inline constexpr const char* step = "step";
inline constexpr const char* step_track = "steps";
}  // namespace name

}  // namespace gpuwhy::format
