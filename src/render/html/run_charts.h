#pragma once

#include "render/html/pages.h"

namespace gpuwhy::html {

void add_run_charts(Page& page, const Run& run, const Verdict& verdict, const RunDetail& detail);

}  // namespace gpuwhy::html
