#include "record/format.h"

#include <algorithm>

#include "base/strings.h"

namespace gpuwhy::format {
namespace {

using perfetto::Annotation;

constexpr std::string_view variable_prefix = "env_";

Annotation number(const char* key, int64_t value) { return {key, value}; }

template <NamedEnum Enum>
Annotation word(const char* key, Enum value) {
  return {key, std::string(name_of(value))};
}

void add_if_known(Event& event, const char* key, std::optional<int> value) {
  if (value) event.annotations.push_back(number(key, *value));
}

std::optional<int> small(const Event& event, const char* key) {
  const auto value = event.integer(key);
  return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

bool flag(const Event& event, const char* key) { return event.integer(key).value_or(0) != 0; }

}  // namespace

Event to_event(const JobStart& start) {
  Event event{.time = start.time,
              .name = name::start,
              .annotations = {number(name::version_argument, version),
                              {"gpuwhy_version", GPUWHY_VERSION},
                              {"command", start.command},
                              {name::hostname_argument, start.hostname},
                              number("pid", start.pid),
                              number(name::unix_time_argument, start.unix_time.count()),
                              number("interval_ns", start.interval.count()),
                              number("in_pid_namespace", start.in_pid_namespace)}};
  for (const auto& [variable, value] : start.environment) {
    event.annotations.push_back({std::string(variable_prefix) + variable, value});
  }
  return event;
}

std::optional<int64_t> version_of(const Event& start) {
  return start.integer(name::version_argument);
}

JobStart read_start(const Event& event) {
  JobStart start{.time = event.time,
                 .unix_time = event.nanos(name::unix_time_argument),
                 .interval = std::clamp<Nanos>(event.nanos("interval_ns"), 1ms, 24h),
                 .hostname = event.text(name::hostname_argument),
                 .command = event.text("command"),
                 .pid = small(event, "pid").value_or(0),
                 .in_pid_namespace = flag(event, "in_pid_namespace")};
  for (const Annotation& annotation : event.annotations) {
    if (!annotation.name.starts_with(variable_prefix)) continue;
    start.environment[annotation.name.substr(variable_prefix.size())] = event.text(annotation.name);
  }
  return start;
}

Event to_event(const JobExit& exit) {
  Event event{.time = exit.time,
              .name = name::exit,
              .annotations = {number("user_time_ns", exit.user_time.count()),
                              number("system_time_ns", exit.system_time.count()),
                              number("peak_rss_bytes", static_cast<int64_t>(exit.peak_rss_bytes))}};
  add_if_known(event, "exit_code", exit.exit_code);
  add_if_known(event, "signal", exit.signal);
  return event;
}

JobExit read_exit(const Event& event) {
  return {.time = event.time,
          .exit_code = small(event, "exit_code"),
          .signal = small(event, "signal"),
          .user_time = event.nanos("user_time_ns"),
          .system_time = event.nanos("system_time_ns"),
          .peak_rss_bytes = static_cast<double>(event.integer("peak_rss_bytes").value_or(0))};
}

Event to_event(const EndRequest& request) {
  return {.name = name::end_request,
          .annotations = {number("signal", request.signal),
                          number("from_kernel", request.is_from_kernel),
                          number("sender_pid", request.sender_pid),
                          {"sender_name", request.sender_name}}};
}

EndRequest read_end_request(const Event& event) {
  return {event.time, small(event, "signal").value_or(0), flag(event, "from_kernel"),
          small(event, "sender_pid").value_or(0), event.text("sender_name")};
}

Event to_event(const DriverInfo& driver) {
  return {.name = name::driver,
          .annotations = {{"vendor", driver.vendor},
                          word("state", driver.state),
                          {"version", driver.version},
                          {"library_version", driver.library_version},
                          {"cuda_version", driver.cuda_version},
                          {"problem", driver.problem}}};
}

DriverInfo read_driver(const Event& event) {
  return {.vendor = event.text("vendor"),
          .state = from_name<DriverState>(event.text("state")).value_or(DriverState::failed),
          .version = event.text("version"),
          .library_version = event.text("library_version"),
          .cuda_version = event.text("cuda_version"),
          .problem = event.text("problem")};
}

Event to_event(const DeviceIdentity& identity, const std::vector<std::string>& mig_uuids) {
  return {.name = name::device,
          .annotations = {{"vendor", identity.vendor},
                          number("index", identity.index),
                          {"uuid", identity.uuid},
                          {"name", identity.name},
                          {"pci_address", identity.pci_address},
                          number("unified_memory", identity.unified_memory),
                          number("mig_enabled", identity.mig_enabled),
                          number("hidden_from_runtime", identity.hidden_from_runtime),
                          {"mig_uuids", join(mig_uuids, " ")}}};
}

void read_device(const Event& event, RecordedDevice& device) {
  device.identity = {.vendor = event.text("vendor"),
                     .index = small(event, "index").value_or(0),
                     .uuid = event.text("uuid"),
                     .name = event.text("name"),
                     .pci_address = event.text("pci_address"),
                     .unified_memory = flag(event, "unified_memory"),
                     .mig_enabled = flag(event, "mig_enabled"),
                     .hidden_from_runtime = flag(event, "hidden_from_runtime")};
  const std::string joined = event.text("mig_uuids");
  const auto uuids = split(joined);
  device.mig_uuids.assign(uuids.begin(), uuids.end());
}

Event to_event(const StateChange& change) {
  return {.time = change.time,
          .name = name::state,
          .annotations = {word("state", change.state), {"problem", change.problem}}};
}

StateChange read_state(const Event& event) {
  return {event.time,
          from_name<DeviceState>(event.text("state")).value_or(DeviceState::unresponsive),
          event.text("problem")};
}

Event to_event(const RecordedXid& xid) {
  return {.time = xid.time,
          .name = name::xid,
          .annotations = {number("code", xid.code), number("count", xid.count)}};
}

RecordedXid read_xid(const Event& event) {
  return {event.time, small(event, "code").value_or(0), small(event, "count").value_or(1)};
}

Event to_event(const TenantIdentity& tenant) {
  Event event{.type = perfetto::EventType::begin,
              .name = name::tenant,
              .annotations = {number("pid", tenant.pid),
                              word("owner", tenant.owner),
                              {"name", tenant.name},
                              {"user", tenant.user},
                              number("in_first_listing", tenant.in_first_listing)}};
  add_if_known(event, "gpu_instance", tenant.gpu_instance);
  return event;
}

TenantIdentity read_tenant(const Event& event) {
  return {.pid = small(event, "pid").value_or(0),
          .owner = from_name<Owner>(event.text("owner")).value_or(Owner::unknown),
          .name = event.text("name"),
          .user = event.text("user"),
          .gpu_instance = small(event, "gpu_instance"),
          .in_first_listing = flag(event, "in_first_listing")};
}

Event to_event(const OutputExcerpt& excerpt) {
  Event event{.time = excerpt.time,
              .name = name::excerpt,
              .annotations = {
                  {"stream", excerpt.stream}, {"code", excerpt.code}, {"lines", excerpt.lines}}};
  if (excerpt.line) event.annotations.push_back(number("line", *excerpt.line));
  return event;
}

OutputExcerpt read_excerpt(const Event& event) {
  return {event.time, event.text("stream"), event.integer("line"), event.text("code"),
          event.text("lines")};
}

Event text_event(const char* name, const std::string& text) {
  return {.name = name, .annotations = {{"text", text}}};
}

std::string read_text(const Event& event) { return event.text("text"); }

}  // namespace gpuwhy::format
