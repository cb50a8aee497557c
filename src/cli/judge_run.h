#pragma once

#include "base/result.h"
#include "verdict/verdict.h"

namespace gpuwhy::cli {

// The verdict on a recording, with the analysis of any profiles in its folder, which may be empty.
Verdict judge_run(const Run& run, const std::string& folder);

// Writes verdict.json and report.html.
Result<> save_verdict(const Run& run, const Verdict& verdict, const std::string& folder);

}  // namespace gpuwhy::cli
