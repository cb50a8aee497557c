#pragma once

#include <csignal>

#include "top/view.h"

namespace gpuwhy::top {

// A character, or one of these, which lie beyond Unicode.
namespace key {
inline constexpr char32_t up = 0x110000, down = up + 1, left = up + 2, right = up + 3,
                          home = up + 4, end = up + 5, page_up = up + 6, page_down = up + 7,
                          back_tab = up + 8, f0 = up + 16;
inline constexpr char32_t escape = 27, enter = '\n', backspace = 127;
}  // namespace key

inline constexpr std::array offered_signals{std::pair(SIGTERM, "TERM"), std::pair(SIGINT, "INT"),
                                            std::pair(SIGKILL, "KILL")};

struct Effect {
  bool quits = false;
  std::optional<SignalRequest> signal;  // that the user has confirmed
};

Effect press(char32_t key, const Scene& scene, View& view);

// The moments of a recording that are worth a jump, in order.
std::vector<Nanos> landmarks(const Scene& scene, const View& view);

}  // namespace gpuwhy::top
