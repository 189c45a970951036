#pragma once

#include <string>
#include <string_view>

#include "base/files.hpp"

namespace plcuda::compiler {

// A CUDA toolkit, and the host compiler that goes with it.
struct Toolkit {
  // An empty `cuda_home` means the usual places. Throws an error that says what is missing.
  static Toolkit locate(std::string_view cuda_home);

  Path nvcc() const;
  Path runtime() const { return libraries / "libcudart.so"; }

  // Throws if that part of the toolkit is not installed.
  Path find_nvrtc() const;

  // Changes when any of the compilers does.
  std::string identity() const;

  Path home;
  Path libraries;
  Path host_compiler;
};

// Throws if there is none.
Path find_host_compiler();

// The directory with "thrust" in it: the toolkit's, if there is one, or else the system's.
std::optional<Path> find_thrust(std::string_view cuda_home);

}  // namespace plcuda::compiler
