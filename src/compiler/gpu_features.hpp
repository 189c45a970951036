// What the CPU device cannot run. A build for it is always tried, and these say whether it failed
// for such a reason or for a mistake.
#pragma once

#include "base/error.hpp"
#include "compiler/tokens.hpp"

namespace plcuda::compiler {

// The function may be perfectly good, so this does not stop its creation.
struct NeedsGpu : Error {
  // `evidence` is like "line 3 of function body".
  NeedsGpu(std::string_view feature, std::string_view evidence);
  explicit NeedsGpu(Error error) : Error(std::move(error)) {}
};

// These throw NeedsGpu, or return.
void blame_gpu_header(std::string_view compiler_output);
void blame_gpu_name(const Tokens& tokens, std::string_view compiler_output);
void blame_gpu_symptom(std::string_view compiler_output);

// Whether #plcuda_library names one of the toolkit's.
bool is_gpu_library(std::string_view name);

}  // namespace plcuda::compiler
