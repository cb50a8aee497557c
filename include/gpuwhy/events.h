#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "gpuwhy/errors.h"

namespace gpuwhy {

using Time = std::chrono::system_clock::time_point;

// What every event of a GPU has. The index is the driver's, not a framework's ordinal.
struct GpuEvent {
  Time time;
  int index = 0;
  std::string uuid;
};

struct MemoryEvent : GpuEvent {
  uint64_t used_bytes = 0;
  uint64_t free_bytes = 0;
  uint64_t total_bytes = 0;
  double used_share = 0;  // from 0 to 1
};

struct UtilizationEvent : GpuEvent {
  double gpu_busy_percent = 0;
  std::optional<double> memory_busy_percent;
};

struct TemperatureEvent : GpuEvent {
  double celsius = 0;
};

struct PowerEvent : GpuEvent {
  double watts = 0;
  std::optional<double> limit_watts;  // the one in force
};

struct XidEvent : GpuEvent {
  int code = 0;
  int64_t count = 0;  // since the last sample
  std::string meaning;
};

struct DeviceLostEvent : GpuEvent {
  std::string state;  // lost or unresponsive
  std::string problem;
};

using Event = std::variant<MemoryEvent, UtilizationEvent, TemperatureEvent, PowerEvent, XidEvent,
                           DeviceLostEvent, DeviceMismatch, DeviceUnavailable, OutOfMemory>;

// Events arrive for as long as this lives.
class GPUWHY_API Subscription {
 public:
  Subscription() = default;
  explicit Subscription(std::function<void()> cancel) : cancel_(std::move(cancel)) {}
  Subscription(Subscription&& other) noexcept;
  Subscription& operator=(Subscription&& other) noexcept;
  ~Subscription();

  // No call starts after this. It waits for one in progress, unless it comes from a callback.
  void unsubscribe();

 private:
  std::function<void()> cancel_;
};

// Calls `callback` with each device error, on the thread that raises it. What it throws is ignored.
[[nodiscard]] GPUWHY_API Subscription
subscribe_to_errors(std::function<void(const Event&)> callback);

// Lets a callback take one type of event: subscribe(only<PowerEvent>(callback)).
template <class Wanted, class Callback>
std::function<void(const Event&)> only(Callback callback) {
  return [callback = std::move(callback)](const Event& event) mutable {
    if (const auto* wanted = std::get_if<Wanted>(&event)) callback(*wanted);
  };
}

}  // namespace gpuwhy
