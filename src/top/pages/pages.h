#pragma once

#include "top/widgets.h"

// Each fills its area, and returns how far it can be scrolled.
namespace gpuwhy::top {

int draw_overview(const Frame& frame, Rect area);
int draw_device(const Frame& frame, Rect area);
int draw_processes(const Frame& frame, Rect area);
int draw_host(const Frame& frame, Rect area);
int draw_findings(const Frame& frame, Rect area);
int draw_steps(const Frame& frame, Rect area);
int draw_fleet(const Frame& frame, Rect area);
int draw_help(const Frame& frame, Rect area);

// One line for each thing that is wrong at the moment that is shown, the worst first.
std::vector<std::pair<std::string, Look>> list_alerts(const Frame& frame);

}  // namespace gpuwhy::top
