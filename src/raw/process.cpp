#include "raw/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "core/fail.hpp"

namespace twinfold::raw {

Outcome run_program(std::vector<std::string> words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const Scratchpad pad;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, pad.path("output").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    fail<CompileError>("raw kernels on the CPU need {}, which cannot be started: {}", words[0],
                       std::strerror(error));
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {status == 0, pad.read("output")};
}

Scratchpad::Scratchpad() {
  std::string name = std::filesystem::temp_directory_path() / "twinfold-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    fail<CompileError>("cannot make the folder {}: {}", name, std::strerror(errno));
  folder_ = name;
}

Scratchpad::~Scratchpad() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratchpad::write(std::string_view name, std::string_view contents) const {
  if (!(std::ofstream(path(name), std::ios::binary) << contents << std::flush))
    fail<CompileError>("cannot write {}: {}", path(name), std::strerror(errno));
  return path(name);
}

std::string Scratchpad::read(std::string_view name) const {
  std::ifstream file(path(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace twinfold::raw
