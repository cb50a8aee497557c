#pragma once

#include "top/canvas.h"
#include "top/view.h"

namespace gpuwhy::top {

inline constexpr Size least_size{60, 16};

struct Drawn {
  Canvas canvas;
  int most_scroll = 0;
};

// A pure function of what it is given.
Drawn draw_frame(const Scene& scene, const View& view, Size size, bool is_unicode);

}  // namespace gpuwhy::top
