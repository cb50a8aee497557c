// profiled PLUGIN WORD...: sets each option of the PJRT profiler, then does each action, as a user
// would, and prints how it went.
#include <dlfcn.h>
#include <gpuwhy/gpuwhy.h>

#include <iostream>
#include <thread>

namespace {

using gpuwhy::PjrtProfiler;
using namespace std::chrono_literals;

gpuwhy::ProfilerOptions read_options(const std::vector<std::string>& words) {
  gpuwhy::ProfilerOptions options;
  for (const std::string& word : words) {
    if (word == "--no-scopes") options.record_scopes = false;
    if (word.starts_with("--repository=")) options.repository_path = word.substr(13);
    if (word != "--unusual") continue;
    options = {.version = 2,
               .device_type = gpuwhy::ProfilerOptions::DeviceType::gpu,
               .host_tracer_level = 3,
               .device_tracer_level = 0,
               .python_tracer_level = 1,
               .enable_hlo_proto = false,
               .include_dataset_ops = true,
               .start_timestamp_ns = 77,
               .duration = 30ms};
  }
  return options;
}

gpuwhy::ProfilerStatus act(PjrtProfiler& profiler, const std::string& word) {
  if (word == "start") return profiler.start();
  if (word == "stop") return profiler.stop();
  if (word == "collect") return profiler.collect();
  if (word == "capture") return profiler.capture();
  if (word == "stream") return profiler.write_chrome_json(std::cout);
  if (word == "available") return {profiler.is_available() ? 0 : -1, ""};
  if (word.starts_with("save=")) return profiler.save(word.substr(5));
  const gpuwhy::Scope scope(word);
  std::this_thread::sleep_for(20ms);
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 2, argv + argc);
  const PJRT_Api* api = nullptr;
  if (words.front() == "--api") {
    void* entry = dlsym(dlopen(argv[1], RTLD_LAZY), "GetPjrtApi");
    api = reinterpret_cast<const PJRT_Api* (*)()>(entry)();
  }
  PjrtProfiler profiler = api != nullptr ? PjrtProfiler(api, read_options(words))
                                         : PjrtProfiler(argv[1], read_options(words));
  for (const std::string& word : words) {
    if (word.starts_with("--")) continue;
    const gpuwhy::ProfilerStatus status = act(profiler, word);
    if (!status.ok()) std::cout << word << " " << status.code << " " << status.message << "\n";
  }
}
