#pragma once

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <string_view>

#include "base/byte_buffer.h"
#include "base/text.h"

namespace gpuwhy {

// Any bytes as a quoted JSON string. Whoever includes this links Boost.JSON.
inline void append_json_string(ByteBuffer& out, std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::ranges::all_of(text, is_plain))
    return out.append(boost::json::serialize(boost::json::string_view(valid_utf8(text))));
  out.append('"');
  out.append(text);
  out.append('"');
}

}  // namespace gpuwhy
