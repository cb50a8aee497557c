#include "top/pages/pages.h"

namespace gpuwhy::top {

int draw_host(const Frame& frame, Rect area) {
  using enum HostMetric;
  const Snapshot& snapshot = frame.machine.snapshot;
  const Run& run = *frame.machine.history;
  std::vector<ListEntry> entries;
  list_readings(snapshot.host, "", entries);
  if (frame.scene.recording) {
    Readings<JobMetric> job;
    for (size_t i = 0; i < job.all.size(); ++i)
      job.all[i] =
          Reading::of(run.job.all[i].at(snapshot.time), snapshot.time, Missing::unsupported);
    list_readings(job, "job ", entries);
  }
  const auto plot = [&](const char* label, HostMetric metric, std::optional<double> top, Ink ink) {
    return make_plot(label, metric, snapshot.host, &run.host, top, ink);
  };
  const int columns = std::max(area.width / entry_width, 1);
  const int list_rows = (static_cast<int>(entries.size()) + columns - 1) / columns;
  draw_charts(
      frame, area.take_top(std::max(area.height - list_rows, 8)),
      {plot("CPU", cpu_percent, 100, Ink::green),
       plot("Disk reads", disk_read_bytes_per_second, {}, Ink::magenta),
       plot("Received", network_rx_bytes_per_second, {}, Ink::cyan),
       plot("Memory", memory_used_bytes, snapshot.host[memory_total_bytes].value(), Ink::blue),
       plot("Disk writes", disk_write_bytes_per_second, {}, Ink::magenta),
       plot("Sent", network_tx_bytes_per_second, {}, Ink::cyan)},
      3);
  return draw_entries(frame.canvas, area, entries, frame.view.scroll);
}

}  // namespace gpuwhy::top
