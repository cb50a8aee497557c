#pragma once

#include <nanobind/nanobind.h>

namespace gpuwhy::python {

void bind_scopes(nanobind::module_& module);
void bind_devices(nanobind::module_& module);

}  // namespace gpuwhy::python
