#include "pjrt/plugin.h"

#include <dlfcn.h>

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "base/text.h"

namespace gpuwhy::pjrt {
namespace {

std::string serialise(const ProfilerOptions& options) {
  std::string bytes;
  protozero::pbf_writer message(bytes);
  message.add_bool(1, options.include_dataset_ops);
  message.add_uint32(2, options.host_tracer_level);
  message.add_uint32(3, options.device_tracer_level);
  message.add_uint32(4, options.python_tracer_level);
  message.add_uint32(5, options.version);
  message.add_enum(6, static_cast<int>(options.device_type));
  message.add_bool(7, options.enable_hlo_proto);
  message.add_uint64(8, options.start_timestamp_ns.value_or(0));
  message.add_uint64(9, std::max<int64_t>(options.duration.count(), 0));
  // Protobuf rejects a whole message for one string that is not UTF-8.
  message.add_string(10, valid_utf8(options.repository_path));
  return bytes;
}

}  // namespace

// Never unloaded: a plugin leaves threads and exit handlers behind.
Result<const PJRT_Api*> load_plugin(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return fail(std::string("cannot load the plugin: ") + dlerror());
  void* entry = dlsym(library, "GetPjrtApi");
  if (entry == nullptr) return fail(path + " is not a PJRT plugin: it has no GetPjrtApi");
  return reinterpret_cast<const PJRT_Api* (*)()>(entry)();
}

Result<const abi::ProfilerApi*> find_profiler(const PJRT_Api* api) {
  const auto* head = reinterpret_cast<const abi::ApiHead*>(api);
  if (head == nullptr || head->size < sizeof *head) return fail("there is no PJRT API");
  for (const abi::Extension* node = head->first_extension; node != nullptr; node = node->next) {
    if (node->type != abi::profiler_extension_type || node->size < sizeof(abi::ProfilerExtension))
      continue;
    const abi::ProfilerApi* found = reinterpret_cast<const abi::ProfilerExtension*>(node)->api;
    if (found == nullptr) continue;
    if (found->size < sizeof *found || found->error_destroy == nullptr ||
        found->error_message == nullptr || found->error_get_code == nullptr ||
        found->create == nullptr || found->destroy == nullptr || found->start == nullptr ||
        found->stop == nullptr || found->collect_data == nullptr)
      return fail("the plugin's profiler extension is incomplete");
    return found;
  }
  return fail("the plugin has no profiler extension");
}

PluginSession::~PluginSession() { destroy(); }

void PluginSession::destroy() {
  if (is_running_) std::ignore = stop();
  abi::SessionArguments arguments{.profiler = std::exchange(profiler_, nullptr)};
  if (arguments.profiler != nullptr) std::ignore = take(api_.destroy(&arguments), "end");
}

ProfilerStatus PluginSession::take(abi::Error* error, const char* doing) const {
  if (error == nullptr) return {};
  abi::ErrorMessageArguments text{.error = error};
  api_.error_message(&text);
  abi::ErrorCodeArguments code{.error = error};
  abi::Error* further = api_.error_get_code(&code);
  ProfilerStatus status{further == nullptr && code.code != 0 ? code.code : unknown_error,
                        std::string("the plugin's profiler could not ") + doing + ": "};
  if (text.message != nullptr) status.message.append(text.message, text.message_size);
  for (abi::Error* owned : {error, further}) {
    abi::ErrorDestroyArguments arguments{.error = owned};
    if (owned != nullptr) api_.error_destroy(&arguments);
  }
  return status;
}

ProfilerStatus PluginSession::start(const ProfilerOptions& options) {
  const std::string serialised = serialise(options);
  abi::CreateArguments creation{.options = serialised.data(), .options_size = serialised.size()};
  ProfilerStatus status = take(api_.create(&creation), "be created");
  if (!status.ok()) return status;
  profiler_ = creation.profiler;
  abi::SessionArguments arguments{.profiler = profiler_};
  status = take(api_.start(&arguments), "start");
  is_running_ = status.ok();
  if (!is_running_) destroy();
  return status;
}

ProfilerStatus PluginSession::stop() {
  abi::SessionArguments arguments{.profiler = profiler_};
  ProfilerStatus status = take(api_.stop(&arguments), "stop");
  is_running_ = !status.ok();
  return status;
}

// The header says that a first call gives the size and a second fills our buffer. XLA's plugins
// give their own buffer at once, and a second call then succeeds without writing anything.
ProfilerStatus PluginSession::collect(std::string& bytes) {
  abi::CollectArguments arguments{.profiler = profiler_};
  ProfilerStatus status = take(api_.collect_data(&arguments), "collect");
  if (!status.ok()) return status;
  if (arguments.buffer != nullptr) {
    bytes.assign(reinterpret_cast<const char*>(arguments.buffer), arguments.buffer_size);
  } else if (arguments.buffer_size > 0) {
    bytes.resize(arguments.buffer_size);
    arguments.buffer = reinterpret_cast<uint8_t*>(bytes.data());
    status = take(api_.collect_data(&arguments), "collect");
    bytes.resize(std::min(bytes.size(), arguments.buffer_size));
  }
  return status;
}

}  // namespace gpuwhy::pjrt
