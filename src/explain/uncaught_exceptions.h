#pragma once

#include <string_view>
#include <vector>

#include "explain/log_line.h"

namespace gpuwhy {

// A pattern for the name of a Python exception.
inline constexpr std::string_view exception_name = R"([\w.]*?(?:Error|Exception|StopIteration))";

// The lines, in order, that name an exception which ended its process. A traceback alone does not
// show that, since programs print those that they catch. `exits` are the lines, in order, which say
// that some process has left its program.
std::vector<size_t> find_uncaught_exceptions(const std::vector<LogLine>& lines,
                                             const std::vector<size_t>& exits);

}  // namespace gpuwhy
