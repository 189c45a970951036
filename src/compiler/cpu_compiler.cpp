#include "compiler/cpu_compiler.hpp"

#include "base/text.hpp"
#include "compiler/cpu_translation.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/gpu_features.hpp"
#include "compiler/module_traits.hpp"

namespace plcuda::compiler {
namespace {

// Part of every key. Raise it when translation gives other text for the same program.
constexpr std::string_view translation_version = "1";

constexpr const char* preprocessed_file = "function.ii";
constexpr const char* thrust_directory = "cccl";

// Translation takes several times this in the backend. All of Thrust is less than a tenth of it.
constexpr uintmax_t most_preprocessed_bytes = uintmax_t{64} << 20;

constexpr SecondReading second_readings[] = {constant_offsetof};

std::string read_preprocessed(const Path& file) {
  std::error_code ignored;
  if (std::filesystem::file_size(file, ignored) > most_preprocessed_bytes) {
    throw Error(sqlstate::program_limit_exceeded, "PL/CUDA function is too large")
        .detail("With its headers and macros it has more than {} MB.",
                most_preprocessed_bytes >> 20);
  }
  return read_file(file);
}

}  // namespace

Arguments CpuCompiler::common_arguments() const {
  Arguments arguments{host_compiler_, "-std=c++20", debug_ ? "-O0" : "-O3", "-fno-plt"};
  arguments.insert(arguments.end(), std::begin(host_flags), std::end(host_flags));
  return arguments;
}

Arguments CpuCompiler::preprocess_arguments() const {
  Arguments arguments = common_arguments();
  arguments.insert(
      arguments.end(),
      {
          "-DPLCUDA_CPU_DEVICE",
          "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP",
          "-DCCCL_DISABLE_FP16_SUPPORT",  // Or Thrust would look for the rest of the toolkit.
          fmt::format("-I{}", file_names::headers),
          fmt::format("-I{}/plcuda/cpu/toolkit", file_names::headers),
          "-isystem",
          thrust_directory,
          "-MD",
          "-MF",
          file_names::dependencies,
          "-E",
          "-x",
          "c++",
          file_names::source,
          "-o",
          preprocessed_file,
      });
  return arguments;
}

Arguments CpuCompiler::compile_arguments() const {
  Arguments arguments = common_arguments();
  if (debug_) {
    // Calls before each access, which src/device/sanitizer_calls.cpp answers.
    arguments.insert(arguments.end(), {"-g", "-fsanitize=kernel-address,bounds,alignment",
                                       "--param=asan-instrumentation-with-call-threshold=0",
                                       "--param=asan-stack=0", "--param=asan-globals=0"});
  } else {
    arguments.insert(arguments.end(), {
                                          "-g1",               // Lines, for the errors of kernels.
                                          "-falign-loops=64",  // The loop over a small kernel is
                                                               // limited by how fast it is fetched.
                                      });
  }
  arguments.insert(arguments.end(), {"-c", preprocessed_file, "-o", file_names::object});
  return arguments;
}

// A program may name a GPU library and yet, under #ifdef, do without it here.
Arguments CpuCompiler::link_arguments(const Program& program) const {
  Arguments arguments = compiler::link_arguments(host_compiler_, support_);
  arguments.push_back(support_.cpu_runtime());
  if (debug_) {
    arguments.emplace_back("-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset");
  }
  for (const std::string& library : program.libraries) {
    if (!is_gpu_library(library)) {
      arguments.push_back("-l" + library);
    }
  }
  return arguments;
}

std::string CpuCompiler::build_key(const Program& program) const {
  const std::string identity = fmt::format(
      "{} {} {} {}", translation_version, file_stamp(host_compiler_), thrust_.value_or("").native(),
      thrust_ ? file_stamp(*thrust_ / "thrust/version.h") : "");
  return compiler::build_key(
      program, support_, identity,
      {preprocess_arguments(), compile_arguments(), link_arguments(program)});
}

// Only Thrust and what it is built on: the toolkit's other headers, which may lie beside it,
// contradict ours.
void CpuCompiler::add_thrust(const Workspace& workspace) const {
  std::error_code ignored;
  if (thrust_ &&
      std::filesystem::create_directory(workspace.directory() / thrust_directory, ignored)) {
    for (const char* part : {"thrust", "cub", "cuda", "nv"}) {
      workspace.add_link(Path(thrust_directory) / part, *thrust_ / part);
    }
  }
}

CompiledModule CpuCompiler::compile(const Program& program, const Path& directory,
                                    Waiter& waiter) const {
  const Workspace workspace(directory, program, support_, waiter);
  add_thrust(workspace);

  Arguments flags;
  std::string preprocessed;
  const CommandResult compiled = compile_with_readings(program, second_readings, flags, [&] {
    if (CommandResult result = workspace.run(preprocess_arguments(), flags);
        !result.status.succeeded()) {
      return result;
    }
    preprocessed = read_preprocessed(directory / preprocessed_file);
    write_file(directory / preprocessed_file, translate_for_cpu(preprocessed));
    return workspace.run(compile_arguments());
  });
  if (!compiled.status.succeeded()) {
    blame_gpu_header(compiled.output);
    blame_gpu_name(Tokens(preprocessed));
    throw compile_error(compiled);
  }
  if (const CommandResult linked = workspace.run(link_arguments(program));
      !linked.status.succeeded()) {
    blame_gpu_name(Tokens(preprocessed));
    throw link_error(linked);
  }

  CompiledModule module = workspace.take_module(compiled.output);
  module.image.traits = deduce_traits(read_elf_symbols(module.image.bytes), {});
  if (contains(program.source, "__CUDA_ARCH__") && !contains(program.source, "PLCUDA_CPU_DEVICE")) {
    module.warnings += "__CUDA_ARCH__ is not defined on the CPU device, even in a kernel\n";
  }
  return module;
}

}  // namespace plcuda::compiler
