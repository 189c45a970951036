#include "compiler/nvrtc.hpp"

#include "compiler/diagnostics.hpp"

namespace plcuda::compiler {
namespace {

constexpr const char* cubin_file = "function.cubin";

}  // namespace

Arguments Nvrtc::arguments() const {
  Arguments arguments{
      support_.nvrtc_driver(),
      toolkit_.libraries,
      file_names::source,
      cubin_file,
      fmt::format("--gpu-architecture=sm_{}", architecture_),
      fmt::format("--include-path={}", file_names::headers),
      "--std=c++20",
      "--device-as-default-execution-space",
      "--fmad=false",  // PostgreSQL rounds each operation.
  };
  if (debug_) {
    arguments.emplace_back("--generate-line-info");
  }
  return arguments;
}

std::string Nvrtc::build_key(const Program& program) const {
  return compiler::build_key(program, support_, file_stamp(toolkit_.find_nvrtc()), {arguments()});
}

CompiledModule Nvrtc::compile(const Program& program, const Path& directory, Waiter& waiter) const {
  const OwnFiles none({}, {});
  const Workspace workspace(directory, program, support_, none, waiter);
  if (const CommandResult result = workspace.run(arguments()); !result.status.succeeded()) {
    throw compile_error(result);
  }
  return {.image = {.bytes = read_file(directory / cubin_file), .traits = {}, .own_files = {}},
          .warnings = {},
          .outside_files = {}};
}

}  // namespace plcuda::compiler
