#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "bindings.h"
#include "instrument/instrument.h"

// Everything here runs under the GIL.
namespace gpuwhy::python {
namespace {

namespace nb = nanobind;

bool is_on() { return detail::session.load(std::memory_order_relaxed) != 0; }

detail::Name& name_of(const nb::str& text) {
  constexpr Py_ssize_t most_cached = 10'000;
  static PyObject* const cache = PyDict_New();
  if (PyObject* known = PyDict_GetItem(cache, text.ptr()))
    return *static_cast<detail::Name*>(PyLong_AsVoidPtr(known));
  // A name from a file system may hold surrogates, which must not raise in the user's loop.
  const auto bytes =
      nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "replace"));
  if (!bytes.is_valid()) throw nb::python_error();
  detail::Name& name = instrument::intern({bytes.c_str(), bytes.size()});
  if (PyDict_Size(cache) < most_cached)
    PyDict_SetItem(cache, text.ptr(), nb::steal(PyLong_FromVoidPtr(&name)).ptr());
  return name;
}

// Each asyncio task runs in a context of its own, and has a lane while it has a scope open.
class Lanes {
 public:
  // Null outside a task.
  static const void* current_task(const PyThreadState* thread) {
    thread_local const void* outside_any_task = nullptr;
    if (thread->context == nullptr || thread->context == outside_any_task) return nullptr;
    if (get().open_.contains(thread->context) || loop_is_running()) return thread->context;
    outside_any_task = thread->context;
    return nullptr;
  }

  static uint32_t enter(const void* task) {
    if (task == nullptr) return 0;
    Lanes& lanes = get();
    Use& use = lanes.open_[task];
    if (use.depth++ == 0)
      use.lane =
          lanes.free_.empty() ? ++lanes.count_ : lanes.free_.extract(lanes.free_.begin()).value();
    return use.lane;
  }

  static void leave(const void* task) {
    if (task == nullptr) return;
    Lanes& lanes = get();
    const auto use = lanes.open_.find(task);
    if (--use->second.depth > 0) return;
    lanes.free_.insert(use->second.lane);
    lanes.open_.erase(use);
  }

 private:
  struct Use {
    uint32_t lane = 0;
    int depth = 0;
  };

  static Lanes& get() {
    static auto* const lanes = new Lanes;
    return *lanes;
  }

  static bool loop_is_running() {
    PyObject* events = PyDict_GetItemString(PyImport_GetModuleDict(), "asyncio.events");
    if (events == nullptr) return false;
    const nb::object running_loop = nb::getattr(events, "_get_running_loop", nb::none());
    return !running_loop.is_none() && !running_loop().is_none();
  }

  std::unordered_map<const void*, Use> open_;
  std::set<uint32_t> free_;
  uint32_t count_ = 0;
};

// One object may be entered again, and from several threads and tasks at once.
class PythonScope {
 public:
  explicit PythonScope(nb::str name) : name_(std::move(name)) {}
  PythonScope(const PythonScope&) = delete;
  PythonScope& operator=(const PythonScope&) = delete;
  ~PythonScope() {
    while (first_) exit();
  }

  const nb::str& name() const { return name_; }

  void enter() {
    if (!is_on()) return;
    detail::Name& name = name_of(name_);
    const PyThreadState* thread = PyThreadState_Get();
    const void* task = Lanes::current_task(thread);
    const Entry entry{thread, task, detail::begin(name, Lanes::enter(task))};
    if (first_) {
      later_.push_back(entry);
    } else {
      first_ = entry;
    }
  }

  void exit() {
    if (!first_) return;
    if (!later_.empty()) bring_own_entry_last();
    const Entry entry = later_.empty() ? *std::exchange(first_, std::nullopt) : later_.back();
    if (!later_.empty()) later_.pop_back();
    detail::end(entry.token);
    Lanes::leave(entry.task);
  }

 private:
  struct Entry {
    const PyThreadState* thread;
    const void* task;
    detail::Token token;
  };

  void bring_own_entry_last() {
    const PyThreadState* thread = PyThreadState_Get();
    const void* task = Lanes::current_task(thread);
    const auto is_own = [&](const Entry& entry) {
      return entry.thread == thread && entry.task == task;
    };
    const auto own = std::find_if(later_.rbegin(), later_.rend(), is_own);
    if (own != later_.rend()) {
      std::rotate(own.base() - 1, own.base(), later_.end());
    } else if (is_own(*first_)) {
      std::swap(*first_, later_.front());
      std::rotate(later_.begin(), later_.begin() + 1, later_.end());
    }
  }

  nb::str name_;
  std::optional<Entry> first_;
  std::vector<Entry> later_;
};

// Plain C methods, which Python calls in half the time of nanobind's.
template <void (PythonScope::*Method)()>
PyObject* call_method(PyObject* self, PyObject* const*, Py_ssize_t) {
  try {
    if (nb::inst_ready(self)) (nb::inst_ptr<PythonScope>(self)->*Method)();
  } catch (nb::python_error& error) {
    error.restore();
    return nullptr;
  }
  Py_RETURN_NONE;
}

template <void (PythonScope::*Method)()>
PyMethodDef fast_method(const char* name) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_method<Method>)),
          METH_FASTCALL};
}

}  // namespace

void bind_scopes(nb::module_& module) {
  static std::array methods{fast_method<&PythonScope::enter>("__enter__"),
                            fast_method<&PythonScope::exit>("__exit__"), PyMethodDef{}};
  static std::array slots{PyType_Slot{Py_tp_methods, methods.data()}, PyType_Slot{}};
  nb::class_<PythonScope>(module, "scope", nb::type_slots(slots.data()),
                          "Times a `with` block, or each call of a function that it decorates.")
      .def(nb::init<nb::str>())
      .def_prop_ro("name", &PythonScope::name)

      .def("__call__", [](const PythonScope& scope, const nb::callable& function) {
        return nb::module_::import_("gpuwhy._decorate").attr("decorate")(scope.name(), function);
      });
  module.def("step", &step, "Marks a boundary between two steps. N calls make N - 1 steps.");
  module.def("end_step", [] { instrument::mark_step(detail::Kind::step_end); });
  module.def("cancel_step", [] { instrument::mark_step(detail::Kind::step_cancel); });
  // Reading a GPU tensor waits for the GPU, so it is done only while recording.
  module.def(
      "metric",
      [](const nb::str& name, nb::handle value) {
        if (!is_on()) return;
        const double number = PyFloat_AsDouble(value.ptr());
        if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
        metric(name_of(name).text, number);
      },
      nb::arg("name"), nb::arg("value"), "Records a number, such as the loss, on the timeline.");
  module.attr("INPUT") = input_scope;
}

}  // namespace gpuwhy::python
