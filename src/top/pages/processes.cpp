#include <fmt/core.h>

#include "render/device_phrases.h"
#include "top/pages/pages.h"
#include "top/process_rows.h"

namespace gpuwhy::top {
namespace {

constexpr size_t column_count = names_of(SortKey{}).size();
using Cells = std::array<Cell, column_count>;

Cells cells_of(const ProcessRow& row) {
  const GpuProcess& process = *row.process;
  const ProcessDetails& details = process.details;
  return {Cell{process_place(*row.device, process)},
          pid_cell(process.pid),
          details.user.empty() ? unknown_cell() : Cell{details.user},
          bytes_cell(process.readings[TenantMetric::memory_bytes].value()),
          percent_cell(process.readings[TenantMetric::gpu_busy_percent].value()),
          percent_cell(details.cpu_percent),
          bytes_cell(details.rss_bytes),
          Cell{describe_workload(details), Ink::cyan},
          command_cell(details)};
}

std::array<int, column_count> column_widths(const std::vector<Cells>& rows, int width) {
  std::array<int, column_count> widths{4, 7, 5, 7, 5, 5, 6, 0, width};
  for (const auto& [key, most] : {std::pair(SortKey::user, width < 100 ? 8 : 16),
                                  {SortKey::workload, width < 100 ? 14 : 24}}) {
    const auto column = static_cast<size_t>(key);
    for (const Cells& row : rows) {
      const int own = static_cast<int>(row[column].text.size());
      if (own > 0)
        widths[column] =
            std::clamp(std::max(own, key == SortKey::workload ? 9 : 0), widths[column], most);
    }
  }
  return widths;
}

void draw_row(Canvas& canvas, Rect line, const Cells& cells,
              const std::array<int, column_count>& widths, bool is_reversed) {
  if (is_reversed) canvas.fill(line, U' ', {.is_reversed = true});
  int x = line.x;
  for (size_t i = 0; i < column_count; ++i) {
    const auto key = static_cast<SortKey>(i);
    const Look look{is_reversed ? Ink::plain : cells[i].ink, false, is_reversed};
    if (key == SortKey::user || key >= SortKey::workload) {
      canvas.write(x, line.y, widths[i], cells[i].text, look);
    } else {
      canvas.write_right(x + widths[i], line.y, widths[i], cells[i].text, look);
    }
    if (widths[i] > 0) x += widths[i] + 1;
  }
}

}  // namespace

int draw_processes(const Frame& frame, Rect area) {
  const View& view = frame.view;
  const std::vector<ProcessRow> rows = process_rows(frame.machine.snapshot, view);
  const Rect titles_line = area.take_top(1);
  if (titles_line.height == 0) return 0;
  const auto selected = std::ranges::find(rows, view.selected, &ProcessRow::key);
  const int first = selected == rows.end()
                        ? 0
                        : std::max(static_cast<int>(selected - rows.begin()) + 1 - area.height, 0);
  std::vector<Cells> shown;
  for (int i = first; i < std::ssize(rows) && i < first + area.height; ++i)
    shown.push_back(cells_of(rows[i]));

  Cells titles;
  for (size_t i = 0; i < column_count; ++i) {
    const auto key = static_cast<SortKey>(i);
    titles[i].text = name_of(key);
    const bool falls = (key >= SortKey::memory && key <= SortKey::rss) != view.is_sort_reversed;
    if (key == view.sort)
      titles[i].text += frame.canvas.is_unicode() ? (falls ? "▼" : "▲") : (falls ? "v" : "^");
  }
  const auto widths = column_widths(shown, area.width);
  draw_row(frame.canvas, titles_line, titles, widths, true);
  if (shown.size() < rows.size()) {
    frame.canvas.write_right(area.right(), titles_line.y, 14,
                             fmt::format(" {} of {} ", shown.size(), rows.size()),
                             {.is_reversed = true});
  }
  for (int i = 0; i < std::ssize(shown); ++i)
    draw_row(frame.canvas, {area.x, area.y + i, area.width, 1}, shown[i], widths,
             rows.begin() + first + i == selected);
  if (rows.empty() && area.height > 0) {
    const bool are_unlisted = std::ranges::any_of(
        frame.machine.snapshot.devices,
        [](const auto& device) { return device.processes_missing.has_value(); });
    const char* none =
        are_unlisted ? "Not every GPU's processes can be listed." : "No process is on a GPU.";
    frame.canvas.write(area.x + 1, area.y, area.width,
                       view.filter.empty() ? none : "No process matches the filter.", faint);
  }
  return 0;
}

}  // namespace gpuwhy::top
