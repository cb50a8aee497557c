#pragma once

#include <string>

namespace gpuwhy {

std::string signal_name(int signal);  // SIGTERM, or signal 40

}  // namespace gpuwhy
