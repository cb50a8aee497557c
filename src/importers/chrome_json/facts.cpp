#include "importers/chrome_json/facts.h"

#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

#include "base/text.h"
#include "model/decimal_time.h"

namespace gpuwhy::chrome_json {
namespace {

namespace json = boost::json;

json::value parse_or_null(std::string_view text) {
  json::error_code ignored;
  return json::parse(text, ignored);
}

const json::value& member(const json::value& object, std::string_view key) {
  static const json::value null;
  const json::value* found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  return found != nullptr ? *found : null;
}

void read_device_models(const json::value& devices, Trace& trace) {
  if (!devices.is_array()) return;
  for (const json::value& device : devices.get_array()) {
    const int64_t* id = member(device, "id").if_int64();
    const json::string* name = member(device, "name").if_string();
    if (id != nullptr && name != nullptr) trace.device_models[std::to_string(*id)] = *name;
  }
}

}  // namespace

void take_fact(std::string_view key, const Argument& value, Trace& trace) {
  if (key == "baseTimeNanoseconds") {
    if (const auto base = parse_picos(value.text, nanosecond_digits))
      trace.unix_base = to_nanos(*base);
    return;
  }
  if (key == "host_name") trace.hostname = valid_utf8(value.text);
  if (key == "deviceProperties") read_device_models(parse_or_null(value.text), trace);
  if (key == "distributedInfo") {
    const json::value info = parse_or_null(value.text);
    const int64_t* rank = member(info, "rank").if_int64();
    if (rank != nullptr && *rank >= 0 && *rank <= INT32_MAX) trace.rank = static_cast<int>(*rank);
  }
  trace.facts.push_back(
      {valid_utf8(key), valid_utf8(value.text), value.kind != ArgumentKind::text});
}

void assume_epoch_if_plausible(Trace& trace) {
  if (trace.unix_base) return;
  const auto extent = extent_of(trace);
  if (extent && xspace::is_since_epoch(extent->end.count())) trace.unix_base = 0ns;
}

}  // namespace gpuwhy::chrome_json
