#include "base/signal_name.h"
#include "explain/form.h"

namespace gpuwhy {

std::vector<Form> lost_rank_forms() {
  return {
      // It has no phrase: find_sightings knows it by its line's shape.
      {.id = "rank_exception",
       .weight = Weight::lost_rank,
       .must_not =
           R"(^torch\.distributed\.|nccl|gloo|c10d|TCPStore|Broken pipe|by signal|exited unexpectedly)",
       .patterns = {R"(^(?P<name>[\w.]*?(?:Error|Exception|StopIteration)))"},
       .suggestions = {"Start from that traceback: the other ranks' errors follow from it."},
       .refine = [](const Fields& fields, Failure& failure) -> std::optional<MemoryDiagnosis> {
         failure.summary = "A rank died of an uncaught " + fields.text("name") + ".";
         return std::nullopt;
       }},
      // Not SIGABRT, which is how a rank that has timed out ends.
      {.id = "rank_crash",
       .weight = Weight::lost_rank,
       .phrases = {"failed (exitcode: -11)", "failed (exitcode: -4)", "failed (exitcode: -7)",
                   "failed (exitcode: -8)"},
       .patterns = {R"(exitcode: -{count_signal}\))", "local_rank: {count_rank}"},
       .suggestions = {"Run it again with PYTHONFAULTHANDLER=1, which prints where it crashed."},
       .refine = [](const Fields& fields, Failure& failure) -> std::optional<MemoryDiagnosis> {
         const std::string rank = fields.text("count_rank");
         failure.summary = (rank.empty() ? "A rank" : "Local rank " + rank) + " crashed with " +
                           signal_name(fields.number("count_signal").value_or(0)) + ".";
         return std::nullopt;
       }},
  };
}

}  // namespace gpuwhy
