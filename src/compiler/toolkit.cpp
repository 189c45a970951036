#include "compiler/toolkit.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/machine.hpp"

namespace plcuda::compiler {
namespace {

bool has_nvcc(const Path& home) {
  return home.is_absolute() && access((home / "bin/nvcc").c_str(), X_OK) == 0;
}

Error no_toolkit(const std::string& detail) {
  return Error(sqlstate::object_not_in_prerequisite_state, "CUDA toolkit not found")
      .detail("{}", detail)
      .hint(
          "Install CUDA 12 or later and set plcuda.cuda_home to its directory, or set "
          "plcuda.device_type to \"cpu\".");
}

std::optional<Path> usual_home() {
  for (Path home : {environment_variable("CUDA_HOME"), {"/usr/local/cuda"}, {"/opt/cuda"}}) {
    if (has_nvcc(home)) {
      return home;
    }
  }
  if (const std::optional<Path> nvcc = find_program("nvcc", program_search_path())) {
    return std::filesystem::canonical(*nvcc).parent_path().parent_path();
  }
  return std::nullopt;
}

Path find_home(std::string_view cuda_home) {
  if (!cuda_home.empty()) {
    if (!has_nvcc(cuda_home)) {
      throw no_toolkit(fmt::format("There is no program \"{}/bin/nvcc\".", cuda_home));
    }
    return cuda_home;
  }
  if (std::optional<Path> home = usual_home()) {
    return *home;
  }
  throw no_toolkit("There is no nvcc in $CUDA_HOME, /usr/local/cuda, /opt/cuda or $PATH.");
}

Path find_libraries(const Path& home) {
  for (const char* name : {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"}) {
    if (access((home / name / "libcudart.so").c_str(), R_OK) == 0) {
      return home / name;
    }
  }
  throw no_toolkit(fmt::format("There is no libcudart.so under \"{}\".", home.native()));
}

}  // namespace

Path find_host_compiler() {
  if (std::optional<Path> compiler = find_program("g++", program_search_path())) {
    return *compiler;
  }
  throw Error(sqlstate::object_not_in_prerequisite_state, "host compiler g++ not found")
      .hint("Install g++, or add its directory to the server's PATH.");
}

std::optional<Path> find_thrust(std::string_view cuda_home) {
  const Path home = !cuda_home.empty() ? cuda_home : usual_home().value_or("/usr");
  for (const Path& prefix : {home, Path("/usr/local"), Path("/usr")}) {
    for (const char* directory : {"include/cccl", "include"}) {
      if (access((prefix / directory / "thrust/version.h").c_str(), R_OK) == 0) {
        return prefix / directory;
      }
    }
  }
  return std::nullopt;
}

Toolkit Toolkit::locate(std::string_view cuda_home) {
  const Path home = find_home(cuda_home);
  return {.home = home, .libraries = find_libraries(home), .host_compiler = find_host_compiler()};
}

// Run through a link, nvcc does not find its other parts. A link to ccache needs to keep its name.
Path Toolkit::nvcc() const {
  const Path named = home / "bin/nvcc";
  std::error_code ignored;
  const Path real = std::filesystem::canonical(named, ignored);
  return real.filename() == named.filename() ? real : named;
}

Path Toolkit::find_nvrtc() const {
  Path library = libraries / "libnvrtc.so";
  if (access(library.c_str(), R_OK) != 0) {
    throw Error(sqlstate::object_not_in_prerequisite_state, "NVRTC not found")
        .detail("There is no libnvrtc.so in \"{}\".", libraries.native())
        .hint("Install that part of the CUDA toolkit. Row functions and queries need it.");
  }
  return library;
}

std::string Toolkit::identity() const {
  const Path compiler = nvcc();
  std::string identity;
  for (const Path& file : {compiler, compiler.parent_path() / "ptxas", home / "nvvm/bin/cicc",
                           runtime(), host_compiler}) {
    identity += fmt::format("{} {}\n", file.native(), file_stamp(file));
  }
  return identity;
}

}  // namespace plcuda::compiler
