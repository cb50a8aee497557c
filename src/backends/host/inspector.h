#pragma once

#include <map>
#include <set>
#include <string>

#include "model/snapshot.h"

namespace gpuwhy {

// Turns a process's arguments into the text to show.
using DescribeCommand = std::string (*)(const std::vector<std::string>& arguments);

// Says who the driver's PIDs are. It may block: a command line is read under the process's memory
// lock, and a user's name may come from a directory server.
class ProcessInspector {
 public:
  ProcessInspector(std::string procfs, DescribeCommand describe_command);

  std::map<int, ProcessDetails> inspect(const std::set<int>& pids);

 private:
  struct Known {
    ProcessDetails details;
    RateMeter cpu;
    Nanos cpu_time{};
  };

  ProcessDetails inspect(int pid);
  ProcessDetails read_details(int pid) const;
  std::optional<int> local_pid(int pid, const std::string& status) const;
  std::string own_status() const;
  bool has_gpu_open(int pid) const;
  std::string path(int pid, const char* file) const;

  std::string procfs_;
  DescribeCommand describe_command_;
  bool host_pids_;
  std::map<int, Known> known_;
};

}  // namespace gpuwhy
