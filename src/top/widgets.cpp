#include "top/widgets.h"

#include <fmt/core.h>

#include "base/units.h"

namespace gpuwhy::top {
namespace {

std::string short_bytes(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f}B", bytes);
  if (bytes >= 1000 * mib) return fmt::format("{:.{}f}G", bytes / gib, bytes < 99.95 * gib ? 1 : 0);
  return bytes >= 1000 * kib ? fmt::format("{:.0f}M", bytes / mib)
                             : fmt::format("{:.0f}K", bytes / kib);
}

void draw_more_marks(Canvas& canvas, Rect area, int scroll, int most) {
  if (scroll > 0) canvas.put(area.right() - 1, area.y, canvas.either(U'↑', '^'), bold);
  if (scroll < most)
    canvas.put(area.right() - 1, area.bottom() - 1, canvas.either(U'↓', 'v'), bold);
}

}  // namespace

std::string describe_missing(Missing reason) {
  return reason == Missing::unsupported ? "n/a" : std::string(name_of(reason));
}

std::string format_reading(const MetricInfo& metric, const Reading& reading) {
  const auto value = reading.value();
  if (!value) return describe_missing(reading.reason());
  if (metric.unit == "B") return short_bytes(*value);
  if (metric.unit == "B/s") return short_bytes(*value) + "/s";
  if (metric.unit == "J") return format_energy(*value);
  if (metric.unit == "bits")
    return fmt::format("{:#x}", static_cast<uint64_t>(std::clamp(*value, 0.0, 1e18)));
  if (metric.unit == "bool") return *value != 0 ? "yes" : "no";
  if (metric.unit == "count" || metric.unit == "gen") return format_number(*value);
  return fmt::format("{:.0f}{}{}", *value, metric.unit.size() > 1 ? " " : "", metric.unit);
}

void draw_gauge(Canvas& canvas, Rect area, std::optional<double> share, Ink ink) {
  if (!share) return canvas.fill(area, canvas.either(U'·', '.'), faint);
  canvas.fill(area, canvas.either(U'─', '-'), faint);
  area.width = static_cast<int>(std::lround(std::clamp(*share, 0.0, 1.0) * area.width));
  canvas.fill(area, canvas.either(U'━', '#'), {ink, true});
}

void draw_bars(Canvas& canvas, Rect area, const std::vector<Bucket>& buckets, double top, Ink ink) {
  const std::u32string_view levels = canvas.is_unicode() ? U"▁▂▃▄▅▆▇█" : U"__--==##";
  for (int column = 0; column < std::ssize(buckets); ++column) {
    const Bucket& bucket = buckets[column];
    const int x = area.x + column;
    if (bucket.empty()) {
      canvas.put(x, area.bottom() - 1, canvas.either(U'·', '.'), faint);
      continue;
    }
    const double share = top > 0 ? std::clamp(bucket.mean() / top, 0.0, 1.0) : 0;
    // A full bar stops short of the row above, which is another chart's.
    auto eighths = std::max<int64_t>(std::lround(share * (8 * area.height - 1)), 1);
    for (int y = area.bottom() - 1; eighths > 0; --y, eighths -= 8)
      canvas.put(x, y, levels[std::min<int64_t>(eighths, 8) - 1], {ink});
  }
}

void draw_cursor(const Frame& frame, Rect area, Span span) {
  if (!frame.scene.recording || !frame.view.cursor || span.length() == 0ns) return;
  const double share =
      to_seconds(frame.machine.snapshot.time - span.begin) / to_seconds(span.length());
  const int column = static_cast<int>(std::clamp(share * area.width, 0.0, area.width - 1.0));
  frame.canvas.fill({area.x + column, area.y, 1, area.height}, frame.canvas.either(U'┃', '|'),
                    bold);
}

void draw_history(const Frame& frame, Rect area, const Plot& plot) {
  if (area.width <= 0 || area.height <= 0 || plot.history == nullptr) return;
  const Run& run = *frame.machine.history;
  const Span span = chart_span(frame.scene, frame.view, area.width);
  const Span known{run.start.time,
                   frame.scene.recording ? run.span().end : frame.machine.snapshot.time + 1ms};
  Buckets buckets(span, area.width);
  const auto add = [&](Span during, std::optional<double> value) {
    if (value) buckets.add(during, *value);
  };
  walk(overlap(span, known), add, *plot.history);
  double top = 0;
  for (const Bucket& bucket : buckets.all) top = std::max(top, bucket.highest);
  draw_bars(frame.canvas, area, buckets.all, plot.top.value_or(top), plot.ink);

  // Time that was not watched is blank, and so differs from time with no reading.
  for (int column = 0; column < area.width; ++column) {
    const Nanos width = span.length() / area.width;
    const Span own{span.begin + width * column, span.begin + width * (column + 1)};
    if (buckets.all[column].empty() && overlap(own, known).length() == 0ns)
      frame.canvas.put(area.x + column, area.bottom() - 1, U' ', plain);
  }
  draw_cursor(frame, area, span);
}

Rect draw_box(Canvas& canvas, Rect area, std::string_view title, Look border) {
  for (const int y : {area.y, area.bottom() - 1})
    canvas.fill({area.x, y, area.width, 1}, canvas.either(U'─', '-'), border);
  for (const int x : {area.x, area.right() - 1})
    canvas.fill({x, area.y, 1, area.height}, canvas.either(U'│', '|'), border);
  canvas.put(area.x, area.y, canvas.either(U'╭', '+'), border);
  canvas.put(area.right() - 1, area.y, canvas.either(U'╮', '+'), border);
  canvas.put(area.x, area.bottom() - 1, canvas.either(U'╰', '+'), border);
  canvas.put(area.right() - 1, area.bottom() - 1, canvas.either(U'╯', '+'), border);
  if (!title.empty())
    canvas.write(area.x + 1, area.y, area.width - 2, " " + std::string(title) + " ", bold);
  return area.inset(2, 1);
}

void draw_charts(const Frame& frame, Rect area, const std::vector<Plot>& plots, int columns) {
  const int count = static_cast<int>(plots.size());
  for (int i = 0; i < count; ++i) {
    const Rect box = area.cell(i % columns, columns, i / columns, (count + columns - 1) / columns);
    const Rect inside = draw_box(frame.canvas, box, plots[i].label, faint);
    frame.canvas.write_right(box.right() - 1, box.y, box.width / 2, " " + plots[i].value + " ",
                             plots[i].value_look);
    draw_history(frame, inside, plots[i]);
    const Nanos shown = chart_span(frame.scene, frame.view, inside.width).length();
    frame.canvas.write(box.x + 1, box.bottom() - 1, box.width - 2,
                       " " + format_duration(shown) + " ", faint);
  }
}

int draw_entries(Canvas& canvas, Rect area, const std::vector<ListEntry>& entries, int scroll) {
  const int columns = std::max(area.width / entry_width, 1);
  const int count = static_cast<int>(entries.size());
  const int rows = (count + columns - 1) / columns;
  const int most = std::max(rows - area.height, 0);
  scroll = std::min(scroll, most);
  for (int i = 0; i < count; ++i) {
    const int y = area.y + i % rows - scroll;
    if (y < area.y || y >= area.bottom()) continue;
    const Rect cell = area.cell(i / rows, columns);
    const int right = cell.x + std::min(cell.width, entry_width + 4) - 1;
    const int value_x = canvas.write_right(right, y, 11, entries[i].value, entries[i].look);
    canvas.write(cell.x + 1, y, value_x - cell.x - 2, entries[i].name, entries[i].look);
  }
  draw_more_marks(canvas, area, scroll, most);
  return most;
}

int draw_lines(Canvas& canvas, Rect area, const std::vector<std::pair<std::string, Look>>& lines,
               int scroll) {
  const int most = std::max(static_cast<int>(lines.size()) - area.height, 0);
  scroll = std::min(scroll, most);
  for (int i = 0; i < area.height && scroll + i < std::ssize(lines); ++i)
    canvas.write(area.x + 1, area.y + i, area.width - 2, lines[scroll + i].first,
                 lines[scroll + i].second);
  draw_more_marks(canvas, area, scroll, most);
  return most;
}

}  // namespace gpuwhy::top
