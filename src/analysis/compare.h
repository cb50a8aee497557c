#pragma once

#include "model/comparison.h"

namespace gpuwhy {

Comparison compare(const std::vector<TraceAnalysis>& before,
                   const std::vector<TraceAnalysis>& after);

}  // namespace gpuwhy
