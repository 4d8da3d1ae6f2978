// Running the system's tools, never through a shell.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace twinfold::raw {

struct Outcome {
  bool succeeded;
  /// From both of its output streams.
  std::string output;
};

/// The program is looked for on the PATH. If it cannot be started, that is a CompileError.
Outcome run_program(std::vector<std::string> words);

/// A private folder for temporary files, which goes with them.
class Scratchpad {
 public:
  Scratchpad();
  Scratchpad(const Scratchpad&) = delete;
  Scratchpad& operator=(const Scratchpad&) = delete;
  ~Scratchpad();

  std::string path(std::string_view name = {}) const { return folder_ / name; }
  /// Gives the file's path.
  std::string write(std::string_view name, std::string_view contents) const;
  std::string read(std::string_view name) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace twinfold::raw
