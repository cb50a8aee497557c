#pragma once

#include <dlfcn.h>

#include <memory>
#include <string>

#include "backends/nvml/abi.h"
#include "base/result.h"
#include "model/reading.h"

namespace gpuwhy::nvml {

template <class T>
using Reply = tl::expected<T, Return>;

template <class Signature>
class Function;

// A function that the library may lack.
template <class... Arguments>
class Function<Return(Arguments...)> {
 public:
  Function(void* library, const char* name)
      : address_(reinterpret_cast<Return (*)(Arguments...)>(dlsym(library, name))) {}

  Return operator()(Arguments... arguments) const {
    return address_ != nullptr ? address_(arguments...) : Return::function_not_found;
  }

 private:
  Return (*address_)(Arguments...);
};

// Calls a getter whose last parameter receives a T.
template <class T, class Getter, class... Inputs>
Reply<T> ask(const Getter& getter, Inputs... inputs) {
  T value{};
  const Return status = getter(inputs..., &value);
  if (status != Return::success) return tl::unexpected(status);
  return value;
}

// The driver's bytes up to the first NUL, made safe to print.
std::string driver_text(std::string_view bytes);

template <class Getter, class... Inputs>
Reply<std::string> ask_text(const Getter& getter, Inputs... inputs) {
  std::array<char, 256> text{};
  const Return status = getter(inputs..., text.data(), text.size());
  if (status != Return::success) return tl::unexpected(status);
  return driver_text({text.data(), text.size()});
}

Missing reason_for(Return status);
bool means_lost(Return status);

// libnvidia-ml.so.1. It is never unloaded, since a thread may be stuck inside it.
class Api {
 public:
  static Result<std::shared_ptr<Api>> load();
  explicit Api(void* library) : library_(library) {}
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  ~Api();

  Return initialise();
  std::string path() const;

 private:
  void* library_;
  bool initialised_ = false;

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define GPUWHY_MEMBER(name, parameters) Function<Return parameters> name{library_, #name};
  GPUWHY_NVML_FUNCTIONS(GPUWHY_MEMBER)
#undef GPUWHY_MEMBER
};

}  // namespace gpuwhy::nvml
