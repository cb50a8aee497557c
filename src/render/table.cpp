#include "render/table.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace gpuwhy {
namespace {

using Rows = std::vector<std::vector<Cell>>;

bool runs_to_edge(const std::vector<Cell>& row, size_t cell, size_t column_count) {
  return row.size() < column_count && cell + 1 == row.size();
}

size_t total_width(const std::vector<size_t>& widths, size_t gap) {
  return std::accumulate(widths.begin(), widths.end(), gap * (widths.size() - 1));
}

std::vector<size_t> natural_widths(size_t column_count, const Rows& rows) {
  std::vector<size_t> widths(column_count);
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (runs_to_edge(row, i, column_count)) continue;
      widths[i] = std::max(widths[i], display_width(row[i].text));
    }
  }
  return widths;
}

// Takes from the column with the most to spare, until the table fits or none has any.
void shrink(const std::vector<Column>& columns, size_t gap, size_t room,
            std::vector<size_t>& widths) {
  for (size_t& width : widths) width = std::min(width, room);
  while (total_width(widths, gap) > room) {
    size_t* widest = nullptr;
    size_t most_spare = 0;
    for (size_t i = 0; i < columns.size(); ++i) {
      const size_t least = columns[i].least_width;
      if (least == 0 || widths[i] <= least + most_spare) continue;
      most_spare = widths[i] - least;
      widest = &widths[i];
    }
    if (widest == nullptr) return;
    --*widest;
  }
}

}  // namespace

std::string render_table(const std::vector<Column>& columns, Rows rows, const Style& style) {
  std::vector<Cell> header;
  header.reserve(columns.size());
  for (const Column& column : columns) header.push_back({column.title, Ink::bold});
  rows.insert(rows.begin(), header);
  for (auto& row : rows) {
    for (Cell& cell : row) cell.text = printable(cell.text);
  }
  std::vector<size_t> widths = natural_widths(columns.size(), rows);
  const size_t gap = total_width(widths, 2) <= style.columns ? 2 : 1;
  shrink(columns, gap, style.columns, widths);

  std::string text;
  for (const auto& row : rows) {
    size_t position = 0;
    for (size_t i = 0; i < row.size() && position < style.columns; ++i) {
      const size_t room = style.columns - position;
      const bool free = runs_to_edge(row, i, columns.size());
      const size_t width = free ? room : std::min(widths[i], room);
      const std::string shown = shorten(row[i].text, width);
      const std::string padding(width - display_width(shown), ' ');
      const std::string painted = style.paint(row[i].ink, shown);
      text += columns[i].right_aligned && !free ? padding + painted : painted + padding;
      text.append(gap, ' ');
      position += width + gap;
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace gpuwhy
