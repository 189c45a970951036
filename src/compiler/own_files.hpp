// The headers and libraries that plcuda.include_path and plcuda.library_path admit.
#pragma once

#include <vector>

#include "base/files.hpp"
#include "channel/protocol.hpp"
#include "compiler/program.hpp"

namespace plcuda::compiler {

struct OwnLibrary {
  bool is_archive() const { return path.extension() == ".a"; }

  // These read the file.
  bool needs_gpu() const;
  bool needs_device_link() const;

  std::string name;
  Path path;
  Path path_in_workspace;
};

// The tools see each directory as a link with a plain name, because nvcc uses a shell.
class OwnFiles {
 public:
  // Each has colons between its directories.
  OwnFiles(std::string_view include_path, std::string_view library_path);

  // Those of the program's libraries that are here.
  std::vector<OwnLibrary> libraries_of(const Program& program) const;

  std::string identity(const Program& program) const;
  std::vector<std::string> include_flags() const;
  std::vector<std::string> link_flags(const Program& program) const;

  struct Link {
    std::string name;
    Path directory;
  };
  std::vector<Link> links() const;

  // For a path in a workspace. Empty unless it is absolute or leads through one of the links.
  std::optional<std::string> real_path(std::string_view path) const;
  bool holds(std::string_view real_path) const;

 private:
  std::vector<Link> includes_;
  std::vector<Link> libraries_;
};

// Nothing shows what a library does, so the worker has to expect anything.
void allow_for(const std::vector<OwnLibrary>& libraries, channel::ModuleTraits& traits);

}  // namespace plcuda::compiler
