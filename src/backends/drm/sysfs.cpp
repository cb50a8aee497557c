#include "backends/drm/sysfs.h"

#include "base/files.h"
#include "base/strings.h"

namespace gpuwhy::drm {

std::optional<std::string> read_text(const std::string& path) {
  const auto content = read_small_file(path);
  if (!content) return std::nullopt;
  return std::string(trim(content->c_str()));
}

Reading read_number(const std::string& path, double scale) {
  const auto text = read_text(path);
  if (!text) {
    if (errno == EACCES) return Missing::denied;
    if (errno == ENODEV) return Missing::lost;
    // amdgpu gives EPERM or EBUSY during a reset, and when it has just fallen asleep.
    const bool may_pass = errno == EPERM || errno == EBUSY || errno == EIO || errno == ETIME;
    return may_pass ? Missing::stale : Missing::unsupported;
  }
  const auto number = parse_number<double>(text->substr(0, text->find(' ')));
  if (!number || !std::isfinite(*number)) return Missing::unsupported;
  // A thousandth has no exact double, so multiplying by it would give 41.045000000000002.
  return {scale < 1 ? *number / std::round(1 / scale) : *number * scale, now()};
}

Reading first_of(std::initializer_list<Reading> readings) {
  for (const Reading& reading : readings) {
    if (!reading.is(Missing::unsupported)) return reading;
  }
  return Missing::unsupported;
}

Reading unless_zero(const Reading& reading) {
  return reading.value() == 0.0 ? Missing::unsupported : reading;
}

}  // namespace gpuwhy::drm
