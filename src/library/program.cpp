#include "library/program.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "base/fd.h"

namespace gpuwhy {

std::string find_program() {
  namespace fs = std::filesystem;
  Dl_info library{};
  struct stat ours{};
  if (dladdr(reinterpret_cast<void*>(&find_program), &library) == 0 ||
      stat(library.dli_fname, &ours) != 0)
    return "gpuwhy";
  // From lib/, lib/<triplet>/, site-packages/gpuwhy/, and the two places of a build folder.
  for (const char* relative : {"../bin", "../../bin", "../../../../bin", ".", "../.."}) {
    const fs::path candidate = fs::path(library.dli_fname).parent_path() / relative / "gpuwhy";
    struct stat found{};
    if (stat(candidate.c_str(), &found) == 0 && S_ISREG(found.st_mode) &&
        found.st_uid == ours.st_uid) {
      return candidate.lexically_normal();
    }
  }
  return "gpuwhy";
}

Result<> run_program(std::vector<std::string> arguments,
                     const std::vector<std::pair<int, int>>& descriptors) {
  arguments.insert(arguments.begin(), find_program());
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::vector<Fd> copies;
  for (const auto& [ours, theirs] : descriptors) {
    // Above the target numbers, so that placing one cannot close another.
    copies.emplace_back(fcntl(ours, F_DUPFD_CLOEXEC, 10));
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), theirs);
  }
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail_with_errno("cannot run " + arguments[0], error);
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  return {};
}

}  // namespace gpuwhy
