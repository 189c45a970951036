#pragma once

#include <string>
#include <string_view>

#include "base/files.hpp"

namespace plcuda::compiler {

// A CUDA toolkit, and the host compiler that goes with it.
struct Toolkit {
  // An empty `cuda_home` means the usual places. Throws an error that says what is missing.
  static Toolkit locate(std::string_view cuda_home);

  Path nvcc() const { return home / "bin/nvcc"; }
  Path runtime() const { return libraries / "libcudart.so"; }

  // Changes when any of the compilers does.
  std::string identity() const;

  Path home;
  Path libraries;
  Path host_compiler;
};

// Where the compilers look for their own helpers. A server may have been started with no PATH.
std::string program_search_path();

}  // namespace plcuda::compiler
