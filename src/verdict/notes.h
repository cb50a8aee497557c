#pragma once

#include "verdict/attribution.h"
#include "verdict/verdict.h"

namespace gpuwhy {

// What the reader must know to trust the verdict: what was inferred, missed or not understood.
std::vector<std::string> collect_notes(const Run& run, const Attribution& attribution,
                                       const Verdict& verdict);

}  // namespace gpuwhy
