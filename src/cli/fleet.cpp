#include "cli/fleet.h"

#include "cli/output.h"
#include "cli/watch.h"
#include "net/client.h"
#include "render/fleet.h"
#include "render/status.h"

namespace gpuwhy::cli {
namespace {

// Every reading of a thousand hosts takes it several seconds.
constexpr Nanos prometheus_patience = 30s;

std::string render(const std::vector<HostView>& hosts, const StatusArguments& arguments,
                   bool is_first) {
  if (arguments.json)
    return to_text(fleet_json(hosts),
                   arguments.watch ? JsonLayout::one_line : JsonLayout::indented);
  if (!arguments.csv) {
    const bool with_devices = !arguments.fleet.prometheus || !arguments.host.empty();
    return screen_separator(arguments, is_first) +
           fleet_text(hosts, with_devices, Style::of(STDOUT_FILENO));
  }
  std::string rows = is_first ? status_csv_header() : "";
  for (const HostView& host : hosts) {
    if (!host.snapshot)
      complain(host.address + " is dead: " + host.problem);  // CSV has no place for it
    rows += host.snapshot ? status_csv_rows(*host.snapshot) : "";
  }
  return rows;
}

}  // namespace

Result<remote::Sources> fleet_sources(const FleetArguments& arguments, Nanos patience) {
  return net::read_token(arguments.token_file).map([&](std::string token) {
    return remote::Sources{
        arguments.servers, arguments.prometheus, std::move(token),
        arguments.prometheus ? std::max(patience, prometheus_patience) : patience};
  });
}

int fleet_status(const StatusArguments& arguments) {
  auto sources = fleet_sources(arguments.fleet, arguments.timeout);
  if (!sources) {
    complain(sources.error());
    return exit_failed;
  }
  remote::Fleet fleet(std::move(*sources));
  return watch(arguments, [&](bool is_first) {
    std::vector<HostView> hosts = fleet.ask_and_wait(
        {(arguments.json || arguments.csv) && arguments.host.empty(), arguments.host});
    const auto is_dead = [](const HostView& host) { return !host.snapshot; };
    const bool all_are_dead = std::ranges::all_of(hosts, is_dead);
    if (!arguments.host.empty() && !all_are_dead)
      std::erase_if(hosts, [&](const HostView& host) {
        return host.name() != arguments.host && host.address != arguments.host;
      });
    if (hosts.empty()) complain("there is no host named " + arguments.host);
    if (hosts.empty() || !print(render(hosts, arguments, is_first))) return exit_failed;
    const auto is_faulty = [&](const HostView& host) {
      return is_dead(host) || has_fault(*host.snapshot);
    };
    return std::ranges::any_of(hosts, is_faulty) ? exit_faulty_device : exit_done;
  });
}

}  // namespace gpuwhy::cli
