#pragma once

#include <cstddef>
#include <cstdint>

// The little of PJRT's C interface that profiling needs, after pjrt_c_api.h,
// pjrt_c_api_profiler_extension.h and profiler_c_api.h.
namespace gpuwhy::pjrt::abi {

struct Profiler;
struct Error;

struct ErrorDestroyArguments {
  size_t size = sizeof(ErrorDestroyArguments);
  void* reserved = nullptr;
  Error* error = nullptr;
};

struct ErrorMessageArguments {
  size_t size = sizeof(ErrorMessageArguments);
  void* reserved = nullptr;
  const Error* error = nullptr;
  const char* message = nullptr;
  size_t message_size = 0;
};

struct ErrorCodeArguments {
  size_t size = offsetof(ErrorCodeArguments, code) + sizeof(int);  // without the padding
  void* reserved = nullptr;
  const Error* error = nullptr;
  int code = 0;
};

struct CreateArguments {
  size_t size = sizeof(CreateArguments);
  const char* options = nullptr;
  size_t options_size = 0;
  Profiler* profiler = nullptr;
};

// For start, stop and destroy.
struct SessionArguments {
  size_t size = sizeof(SessionArguments);
  Profiler* profiler = nullptr;
};

struct CollectArguments {
  size_t size = sizeof(CollectArguments);
  Profiler* profiler = nullptr;
  uint8_t* buffer = nullptr;
  size_t buffer_size = 0;
};

// Newer plugins have more after these.
struct ProfilerApi {
  size_t size;
  void* reserved;
  void (*error_destroy)(ErrorDestroyArguments*);
  void (*error_message)(ErrorMessageArguments*);
  Error* (*error_get_code)(ErrorCodeArguments*);
  Error* (*create)(CreateArguments*);
  Error* (*destroy)(SessionArguments*);
  Error* (*start)(SessionArguments*);
  Error* (*stop)(SessionArguments*);
  Error* (*collect_data)(CollectArguments*);
};

struct Extension {
  size_t size;
  int type;
  const Extension* next;
};

inline constexpr int profiler_extension_type = 1;

struct ProfilerExtension {
  Extension base;
  const ProfilerApi* api;
};

struct ApiHead {
  size_t size;
  const Extension* first_extension;
};

static_assert(sizeof(ProfilerApi) == 80 && sizeof(ProfilerExtension) == 32);
static_assert(sizeof(CreateArguments) == 32 && sizeof(CollectArguments) == 32);

}  // namespace gpuwhy::pjrt::abi
