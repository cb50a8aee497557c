#pragma once

#include <string>

#include "model/failure.h"

namespace gpuwhy {

struct MemoryDiagnosis {
  OomCause cause = OomCause::unknown;
  std::string reasoning;  // a sentence with the arithmetic, or the figure that is missing
  bool cap_binds = false;
};

// Names the cause of an out-of-memory error from its figures. docs/failures.md has the rule.
MemoryDiagnosis diagnose_memory(const MemoryFigures& figures);

// Whether memory held by someone else is enough to blame them.
bool is_much_of(double bytes, double capacity);

// "Out of memory on cuda:0 during matmul: requested 1.00 GiB, available 512.00 MiB"
std::string memory_headline(const Failure& failure);

// Sets the cause, the summary and the advice.
void conclude_memory_failure(Failure& failure, const MemoryDiagnosis& diagnosis);

// "pid 70311 (python, user ada) 38.20 GiB, pid 70988 27.44 GiB"
std::string describe_holders(const std::vector<Holder>& holders);

}  // namespace gpuwhy
