#include "verdict/job/grouping.h"

#include <numeric>

#include "base/strings.h"

namespace gpuwhy {
namespace {

// Runs of one job overlap in time, give or take this.
constexpr Nanos clock_allowance = 60s;

std::string variable(const JobStart& start, const char* name) {
  const auto found = start.environment.find(name);
  return found == start.environment.end() ? "" : found->second;
}

// torchrun takes each of its options with dashes or underscores, and with = or a space.
std::string torchrun_option(const JobStart& start, std::string_view name) {
  if (!contains(start.command, "torchrun") && !contains(start.command, "torch.distributed."))
    return "";
  const auto words = split(start.command, " ='\"");
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    std::string word(words[i]);
    std::ranges::replace(word, '_', '-');
    if (word == name) return std::string(words[i + 1]);
  }
  return "";
}

// People copy a rendezvous id from a tutorial, so the address must agree too.
std::optional<JobKey> torchrun_key(const JobStart& start) {
  const auto option = [&](const char* name) { return torchrun_option(start, name); };
  JobKey key{"torchrun", variable(start, "TORCHELASTIC_RUN_ID"),
             variable(start, "MASTER_ADDR") + ":" + variable(start, "MASTER_PORT"),
             variable(start, "RANK")};
  if (key.id.empty()) {
    if (option("--nnodes").empty() || option("--nnodes") == "1") return std::nullopt;
    key = {"torchrun", option("--rdzv-id"), option("--rdzv-endpoint"), option("--node-rank")};
    if (key.scope.empty()) key.scope = option("--master-addr") + ":" + option("--master-port");
  }
  if (key.id.empty() || key.id == "none") key.id = key.scope;
  key.scope += " " + variable(start, "SLURM_JOB_ID");
  return key.id == ":" ? std::nullopt : std::optional(key);
}

Span unix_span(const Node& node) {
  const Nanos start = node.verdict.start.unix_time;
  return {start, start + std::min<Nanos>(node.span.length(), 100'000h)};
}

struct Member {
  size_t node;
  std::string name;
};

// An id may be used again: by a restart, or by the next run in the same allocation.
bool can_join(const std::vector<Member>& attempt, const Member& next,
              const std::vector<Node>& nodes) {
  const Node& node = nodes[next.node];
  bool overlaps = false;
  for (const Member& member : attempt) {
    const Node& other = nodes[member.node];
    const bool is_same_host = other.verdict.start.hostname == node.verdict.start.hostname;
    const Nanos gap = unix_span(node).begin - unix_span(other).end;
    if (next.name.empty() ? is_same_host && gap > 0ns : next.name == member.name) return false;
    overlaps |= gap <= (is_same_host ? 1s : clock_allowance);
  }
  return overlaps;
}

}  // namespace

std::vector<JobKey> job_keys(const JobStart& start) {
  if (const std::string id = variable(start, job_id_variable); !id.empty()) return {{"job-id", id}};
  std::vector<JobKey> keys;
  // Runs that one batch script starts without srun share a job, and nothing else.
  if (const std::string step = variable(start, "SLURM_STEP_ID"); !step.empty())
    keys.push_back({"slurm", variable(start, "SLURM_JOB_ID") + "." + step, "",
                    variable(start, "SLURM_PROCID")});
  if (auto key = torchrun_key(start)) keys.push_back(std::move(*key));
  return keys;
}

std::optional<int> expected_runs(const JobStart& start) {
  if (!variable(start, "TORCHELASTIC_RUN_ID").empty())
    return parse_number<int>(variable(start, "WORLD_SIZE"));
  const auto nodes = parse_number<int>(torchrun_option(start, "--nnodes"));
  return nodes ? nodes : parse_number<int>(variable(start, "SLURM_STEP_NUM_TASKS"));
}

std::vector<std::vector<size_t>> group_into_jobs(const std::vector<Node>& nodes) {
  std::vector<size_t> by_start(nodes.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::vector<size_t> leader = by_start;
  const auto leader_of = [&](size_t node) {
    while (leader[node] != node) node = leader[node] = leader[leader[node]];
    return node;
  };
  std::ranges::stable_sort(by_start, {}, [&](size_t node) { return unix_span(nodes[node]).begin; });
  std::map<std::array<std::string, 3>, std::vector<Member>> attempts;
  for (const size_t node : by_start) {
    for (const JobKey& key : job_keys(nodes[node].verdict.start)) {
      std::vector<Member>& attempt = attempts[{key.source, key.id, key.scope}];
      if (!can_join(attempt, {node, key.member}, nodes)) attempt.clear();
      attempt.push_back({node, key.member});
      leader[leader_of(node)] = leader_of(attempt.front().node);
    }
  }
  std::vector<std::vector<size_t>> jobs;
  std::map<size_t, size_t> numbers;
  for (size_t node = 0; node < nodes.size(); ++node) {
    const auto [entry, is_new] = numbers.try_emplace(leader_of(node), jobs.size());
    if (is_new) jobs.emplace_back();
    jobs[entry->second].push_back(node);
  }
  return jobs;
}

}  // namespace gpuwhy
