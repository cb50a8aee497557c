// A PJRT plugin with nothing but a profiler, declared apart from gpuwhy's own view of the ABI.
//
//   FAKE_PJRT_XSPACE  the file to serve
//   FAKE_PJRT_SCRIPT  words: no_extension, null_api, short_api, callers_buffer, no_nul, fail_CALL
//   FAKE_PJRT_LOG     gets a line for each call, with the size that the caller gave
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool scripted(const std::string& word) {
  return variable("FAKE_PJRT_SCRIPT").find(word) != std::string::npos;
}

// Every argument struct is read as words.
using Word = uintptr_t;
struct Error {
  std::string message;
};
struct Profiler {
  std::string buffer;
};

template <class T>
T* pointer(Word word) {
  return reinterpret_cast<T*>(word);  // NOLINT(performance-no-int-to-ptr)
}

Error* called(const std::string& call, const Word* arguments) {
  std::ofstream(variable("FAKE_PJRT_LOG"), std::ios::app) << call << " " << arguments[0] << "\n";
  return scripted("fail_" + call) ? new Error{"scripted failure of " + call} : nullptr;
}

void error_destroy(Word* arguments) {
  called("error_destroy", arguments);
  delete pointer<Error>(arguments[2]);
}

void error_message(Word* arguments) {
  called("error_message", arguments);
  const std::string& message = pointer<Error>(arguments[2])->message;
  arguments[3] = reinterpret_cast<Word>(message.data());
  arguments[4] = message.size();
}

Error* error_get_code(Word* arguments) {
  const int unavailable = 14;
  std::memcpy(&arguments[3], &unavailable, sizeof unavailable);
  return called("error_get_code", arguments);
}

Error* create(Word* arguments) {
  std::ofstream(variable("FAKE_PJRT_LOG") + ".options")
      << std::string(pointer<char>(arguments[1]), arguments[2]);
  Error* error = called("create", arguments);
  if (error == nullptr) arguments[3] = reinterpret_cast<Word>(new Profiler);
  return error;
}

Error* destroy(Word* arguments) {
  auto* profiler = pointer<Profiler>(arguments[1]);
  profiler->buffer.assign(profiler->buffer.size(), '\xff');  // whoever kept a pointer will notice
  delete profiler;
  return called("destroy", arguments);
}

Error* start(Word* arguments) { return called("start", arguments); }
Error* stop(Word* arguments) { return called("stop", arguments); }

Error* collect(Word* arguments) {
  if (Error* error = called("collect", arguments)) return error;
  std::string& buffer = pointer<Profiler>(arguments[1])->buffer;
  if (arguments[2] != 0) {
    if (scripted("callers_buffer")) buffer.copy(pointer<char>(arguments[2]), buffer.size());
    return nullptr;
  }
  std::ostringstream content;
  content << std::ifstream(variable("FAKE_PJRT_XSPACE")).rdbuf();
  buffer = buffer.empty() ? content.str() : "";  // as in XLA, it can be collected only once
  if (!scripted("no_nul")) buffer += '\0';
  if (!scripted("callers_buffer")) arguments[2] = reinterpret_cast<Word>(buffer.data());
  arguments[3] = buffer.size();
  return nullptr;
}

template <class T>
Word word(T* address) {
  return reinterpret_cast<Word>(address);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const void* GetPjrtApi() {
  static const Word table[] = {scripted("short_api") ? 72U : 80U,
                               0,
                               word(error_destroy),
                               word(error_message),
                               word(error_get_code),
                               word(create),
                               word(destroy),
                               word(start),
                               word(stop),
                               word(collect)};
  static const Word profiler[] = {40, 1, 0, scripted("null_api") ? 0 : word(table), 0};
  static const Word other[] = {24, 7, scripted("no_extension") ? 0 : word(profiler)};
  static const Word api[] = {1024, word(other)};
  return api;
}
