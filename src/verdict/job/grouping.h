#pragma once

#include "verdict/job/node.h"

namespace gpuwhy {

struct JobKey {
  std::string source;  // job-id, torchrun or slurm
  std::string id;
  std::string scope;   // what else must be the same
  std::string member;  // no two runs of a job have the same one, if it is given
};

// Every way in which a run says which job it belongs to, the most telling first.
std::vector<JobKey> job_keys(const JobStart& start);

// How many runs the job should have, if it says.
std::optional<int> expected_runs(const JobStart& start);

// The indices of each job's runs; a run that belongs with no other is a job of its own.
std::vector<std::vector<size_t>> group_into_jobs(const std::vector<Node>& nodes);

}  // namespace gpuwhy
