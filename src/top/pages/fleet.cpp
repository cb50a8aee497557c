#include "render/fleet.h"

#include "top/pages/pages.h"

namespace gpuwhy::top {

namespace {

void draw_bar_for_each_gpu(Canvas& canvas, Rect area, const Snapshot& snapshot) {
  std::vector<Bucket> bars(std::min<size_t>(snapshot.devices.size(), area.width));
  for (size_t gpu = 0; gpu < bars.size(); ++gpu) {
    if (const auto busy = snapshot.devices[gpu].readings[Metric::gpu_busy_percent].value())
      bars[gpu].add(*busy);
  }
  draw_bars(canvas, area, bars, 100, Ink::green);
}

}  // namespace

int draw_fleet(const Frame& frame, Rect area) {
  Canvas& canvas = frame.canvas;
  const std::vector<Column> columns = fleet_columns();
  const int name_width = std::clamp(area.width / 5, 16, 32);
  const std::array widths{name_width, 4, 4, 4, 10, 7, 4};
  const int chart_width = std::clamp(area.width - name_width - 64, 0, 16);
  const auto draw_row = [&](int y, const std::vector<Cell>& cells, const Machine* machine,
                            bool is_reversed) {
    if (is_reversed) canvas.fill({area.x, y, area.width, 1}, U' ', {.is_reversed = true});
    int x = area.x + 1;
    for (size_t i = 0; i < cells.size(); ++i) {
      const Look look{is_reversed ? Ink::plain : cells[i].ink, false, is_reversed};
      const bool is_last = i + 1 == cells.size();
      const int width = is_last ? area.right() - x : widths[i];
      if (is_last || i == 0) {
        canvas.write(x, y, width, cells[i].text, look);
      } else {
        canvas.write_right(x + width, y, width, cells[i].text, look);
      }
      x += width + 1;
      if (is_last || columns[i].title != "Busy" || chart_width == 0) continue;
      if (machine != nullptr)
        draw_bar_for_each_gpu(canvas, {x, y, chart_width, 1}, machine->snapshot);
      x += chart_width + 1;
    }
  };
  std::vector<Cell> titles;
  titles.reserve(columns.size());
  for (const Column& column : columns) titles.push_back({column.title, Ink::bold});
  draw_row(area.take_top(1).y, titles, nullptr, false);

  const auto& machines = frame.scene.machines;
  const auto selected = static_cast<int>(&frame.machine - machines.data());
  const int first = std::max(selected + 1 - area.height, 0);
  for (int i = first; i < std::ssize(machines) && i < first + area.height; ++i) {
    const Machine& machine = machines[i];
    const HostView host{machine.address,
                        machine.problem.empty() ? std::optional(machine.snapshot) : std::nullopt,
                        machine.problem};
    draw_row(area.y + i - first, fleet_row(host), &machine, i == selected);
  }
  return 0;
}

}  // namespace gpuwhy::top
