#include <nanobind/nanobind.h>
#include <nanobind/operators.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "gpuwhy/select.h"
#include "library/sampler_core.h"

// Values cross as dictionaries, from which the Python side makes its own types.
namespace gpuwhy::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

template <class... Fields>
nb::object fields(Fields&&... named) {
  return nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(std::forward<Fields>(named)...);
}

double seconds(Time time) { return to_seconds(time.time_since_epoch()); }

nb::list to_python(const std::vector<GpuInfo>& devices) {
  nb::list all;
  for (const GpuInfo& gpu : devices) {
    nb::list processes;
    for (const ProcessInfo& process : gpu.processes) {
      processes.append(fields("pid"_a = process.pid, "name"_a = process.name,
                              "user"_a = process.user, "memory_bytes"_a = process.memory_bytes,
                              "gpu_busy_percent"_a = process.gpu_busy_percent));
    }
    all.append(fields("vendor"_a = gpu.vendor, "index"_a = gpu.index, "uuid"_a = gpu.uuid,
                      "name"_a = gpu.name, "pci_address"_a = gpu.pci_address, "state"_a = gpu.state,
                      "metrics"_a = gpu.metrics, "missing"_a = gpu.missing,
                      "processes"_a = processes));
  }
  return all;
}

nb::object to_python(const Sample& sample) {
  return fields("time"_a = seconds(sample.time), "devices"_a = to_python(sample.devices));
}

template <class... Fields>
nb::object gpu_event(const char* type, const GpuEvent& event, Fields&&... named) {
  return fields("type"_a = type, "time"_a = seconds(event.time), "index"_a = event.index,
                "uuid"_a = event.uuid, std::forward<Fields>(named)...);
}

template <class... Fields>
nb::object error_event(const char* type, const DeviceError& error, Fields&&... named) {
  return fields("type"_a = type, "message"_a = error.what(), "operation"_a = error.operation(),
                std::forward<Fields>(named)...);
}

struct EventToPython {
  nb::object operator()(const MemoryEvent& e) const {
    return gpu_event("MemoryEvent", e, "used_bytes"_a = e.used_bytes, "free_bytes"_a = e.free_bytes,
                     "total_bytes"_a = e.total_bytes, "used_share"_a = e.used_share);
  }
  nb::object operator()(const UtilizationEvent& e) const {
    return gpu_event("UtilizationEvent", e, "gpu_busy_percent"_a = e.gpu_busy_percent,
                     "memory_busy_percent"_a = e.memory_busy_percent);
  }
  nb::object operator()(const TemperatureEvent& e) const {
    return gpu_event("TemperatureEvent", e, "celsius"_a = e.celsius);
  }
  nb::object operator()(const PowerEvent& e) const {
    return gpu_event("PowerEvent", e, "watts"_a = e.watts, "limit_watts"_a = e.limit_watts);
  }
  nb::object operator()(const XidEvent& e) const {
    return gpu_event("XidEvent", e, "code"_a = e.code, "count"_a = e.count,
                     "meaning"_a = e.meaning);
  }
  nb::object operator()(const DeviceLostEvent& e) const {
    return gpu_event("DeviceLostEvent", e, "state"_a = e.state, "problem"_a = e.problem);
  }
  nb::object operator()(const DeviceMismatch& e) const {
    return error_event("DeviceMismatch", e, "expected"_a = e.expected(), "got"_a = e.got());
  }
  nb::object operator()(const DeviceUnavailable& e) const {
    return error_event("DeviceUnavailable", e, "device"_a = e.device());
  }
  nb::object operator()(const OutOfMemory& e) const {
    const MemoryDetails& more = e.details();
    return error_event(
        "OutOfMemory", e, "device"_a = e.device(), "requested_bytes"_a = e.requested_bytes(),
        "available_bytes"_a = e.available_bytes(), "total_bytes"_a = more.total_bytes,
        "allocated_bytes"_a = more.allocated_bytes, "cached_bytes"_a = more.cached_bytes,
        "process_bytes"_a = more.process_bytes, "limit_bytes"_a = more.limit_bytes,
        "cause"_a = to_string(e.cause()), "reasoning"_a = e.reasoning(),
        "suggestions"_a = e.suggestions());
  }
};

template <class Work>
auto without_the_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

Nanos checked_seconds(double seconds) {
  return from_seconds(seconds >= 0 ? std::min(seconds, 1e8) + 1e-10 : 0);
}

void bind_errors(nb::module_& module) {
  nb::class_<Device>(module, "Device", "cpu, mps, cuda:N, rocm:N, xpu:N or tpu:N.")
      .def("__init__",
           [](Device* self, nb::handle named) {
             new (self) Device(Device::parse(nb::str(named).c_str()));
           })
      .def_prop_ro("type",
                   [](const Device& device) {
                     return device.to_string().substr(0, device.to_string().find(':'));
                   })
      .def_prop_ro("ordinal", &Device::ordinal)
      .def(nb::self == nb::self)  // NOLINT(misc-redundant-expression)
      .def("__hash__", [](const Device& device) { return nb::hash(nb::cast(device.to_string())); })
      .def("__str__", &Device::to_string)
      .def("__repr__", [](const Device& device) { return "Device('" + device.to_string() + "')"; })
      .def("__reduce__", [](const Device& device) {
        return nb::make_tuple(nb::type<Device>(), nb::make_tuple(device.to_string()));
      });

  using Bytes = std::optional<uint64_t>;
  module.def("device_mismatch", [](Device expected, Device got, const std::string& operation) {
    return EventToPython()(DeviceMismatch(expected, got, operation));
  });
  module.def("device_unavailable", [](Device device, const std::string& operation) {
    return EventToPython()(DeviceUnavailable(device, operation));
  });
  module.def("out_of_memory", [](Device device, uint64_t requested, uint64_t available,
                                 const std::string& operation, const std::vector<Bytes>& more) {
    return EventToPython()(
        OutOfMemory(device, requested, available, operation,
                    {more.at(0), more.at(1), more.at(2), more.at(3), more.at(4)}));
  });
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_errors(module);
  const nb::exception<NoGpu> no_gpu(module, "NoGpu", PyExc_RuntimeError);
  module.def("devices", [] { return to_python(without_the_gil(devices)); });

  // Gives the device, or the fields of the error.
  module.def("select", [](const std::vector<std::string>& preferences) {
    try {
      return nb::cast(without_the_gil([&] { return select(preferences); }));
    } catch (const DeviceUnavailable& error) {
      return EventToPython()(error);
    }
  });

  nb::class_<Mailbox>(module, "Mailbox")
      .def("fileno", &Mailbox::fd)
      .def("close", &Mailbox::close)
      .def("is_closed", &Mailbox::is_closed)
      .def("take", [](Mailbox& mailbox) {
        const auto event = mailbox.take();
        return event ? std::visit(EventToPython(), *event) : nb::none();
      });

  nb::class_<SamplerCore>(module, "SamplerCore")
      .def_static("create",
                  [](double interval, bool enabled) {
                    return SamplerCore::create(checked_seconds(interval), enabled);
                  })
      .def("set_enabled", &SamplerCore::set_enabled)
      .def("set_interval",
           [](SamplerCore& core, double interval) { core.set_interval(checked_seconds(interval)); })
      .def("open_mailbox", &SamplerCore::open_mailbox)
      .def("sample_now",
           [](SamplerCore& core) {
             return to_python(without_the_gil([&] { return core.sample_now(); }));
           })
      .def("latest",
           [](const SamplerCore& core) {
             const auto sample = core.latest();
             return sample ? to_python(*sample) : nb::none();
           })
      .def("stats", [](const SamplerCore& core) {
        const SamplerStats stats = core.stats();
        const auto last =
            stats.last_sample_time ? std::optional(seconds(*stats.last_sample_time)) : std::nullopt;
        return fields("interval"_a = to_seconds(stats.interval), "enabled"_a = stats.enabled,
                      "sample_count"_a = stats.sample_count, "last_sample_time"_a = last,
                      "device_count"_a = stats.device_count,
                      "failed_readings"_a = stats.failed_readings,
                      "dropped_events"_a = stats.dropped_events);
      });
}

}  // namespace gpuwhy::python
