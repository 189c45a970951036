#include "compiler/cpu_compiler.hpp"

#include "base/text.hpp"
#include "compiler/concurrency.hpp"
#include "compiler/cpu_translation.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/gpu_features.hpp"
#include "compiler/module_traits.hpp"
#include "compiler/name_clashes.hpp"

namespace plcuda::compiler {
namespace {

constexpr const char* preprocessed_file = "function.ii";
constexpr const char* thrust_directory = "cccl";

constexpr SecondReading second_readings[] = {constant_offsetof};

// A program may name a GPU library and yet, under #ifdef, do without it here.
Arguments take_gpu_libraries(const Program& program, std::vector<OwnLibrary>& own) {
  Arguments names;
  for (const std::string& name : program.libraries) {
    const auto found = std::find_if(own.begin(), own.end(),
                                    [&](const OwnLibrary& each) { return each.name == name; });
    if (found != own.end() ? found->needs_gpu() : is_gpu_library(name)) {
      names.push_back(name);
      std::erase_if(own, [&](const OwnLibrary& each) { return each.name == name; });
    }
  }
  return names;
}

// An author who has thought of the CPU device needs none.
std::string warnings_of_undefined_macros(const Program& program, bool as_cuda) {
  std::string warnings;
  if (contains(program.source, "PLCUDA_CPU_DEVICE")) {
    return warnings;
  }
  if (contains(program.source, "__CUDA_ARCH__")) {
    warnings += "__CUDA_ARCH__ is not defined on the CPU device, even in a kernel\n";
  }
  if (!as_cuda && contains(program.source, "__CUDACC__")) {
    warnings += "__CUDACC__ is not defined on the CPU device where Thrust or libcu++ is included\n";
  }
  return warnings;
}

}  // namespace

Arguments CpuCompiler::common_arguments() const {
  Arguments arguments{host_compiler_, "-std=c++20", debug_ ? "-O0" : "-O3", "-fno-plt"};
  arguments.insert(arguments.end(), std::begin(host_flags), std::end(host_flags));
  if (kind_ != Program::Kind::function) {
    // The same answers as PostgreSQL and a GPU give.
    arguments.insert(arguments.end(), {"-ffp-contract=off", "-fwrapv", "-fno-math-errno"});
  }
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
  append(arguments, own_files_.include_flags());
  return arguments;
}

Arguments CpuCompiler::compile_arguments() const {
  Arguments arguments = common_arguments();
  if (checks_accesses()) {
    // Calls before each access, which src/device/sanitizer_calls.cpp answers.
    arguments.insert(
        arguments.end(),
        {"-g", "-fsanitize=kernel-address,bounds,alignment,shift-exponent,float-cast-overflow",
         "--param=asan-instrumentation-with-call-threshold=0", "--param=asan-stack=0",
         "--param=asan-globals=0"});
  } else {
    arguments.emplace_back("-g1");  // Lines, for the errors of kernels.
    // The loop over a block's threads should have even a kernel with a local array inlined, and is
    // limited by how fast it is fetched.
    arguments.insert(arguments.end(), {"--param=large-stack-frame=8192", "-falign-loops=64"});
  }
  arguments.insert(arguments.end(), {"-c", preprocessed_file, "-o", file_names::object});
  return arguments;
}

Arguments CpuCompiler::link_arguments(const Program& program, const Arguments& left_out) const {
  Arguments arguments = compiler::link_arguments(host_compiler_, support_);
  if (kind_ != Program::Kind::row) {
    arguments.push_back(support_.cpu_runtime());
  }
  append(arguments, own_files_.link_flags(program));
  if (checks_accesses()) {
    arguments.emplace_back("-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset");
  }
  for (const std::string& library : program.libraries) {
    if (std::count(left_out.begin(), left_out.end(), library) == 0) {
      arguments.push_back("-l" + library);
    }
  }
  return arguments;
}

std::string CpuCompiler::build_key(const Program& program) const {
  const std::string identity =
      fmt::format("{} {} {}", file_stamp(host_compiler_), thrust_.value_or("").native(),
                  thrust_ ? file_stamp(*thrust_ / "thrust/version.h") : "");
  return compiler::build_key(
      program, support_, identity + own_files_.identity(program),
      {preprocess_arguments(), compile_arguments(), link_arguments(program, {})});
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

// Programs test __CUDACC__ before they use CUDA's keywords, and Thrust takes it to mean nvcc.
CommandResult CpuCompiler::preprocess(const Workspace& workspace, Arguments flags,
                                      bool& as_cuda) const {
  flags.emplace_back("-D__CUDACC__");
  CommandResult result = workspace.run(preprocess_arguments(), flags);
  const std::string headers =
      try_read_file(workspace.directory() / file_names::dependencies).value_or("");
  as_cuda = !contains(headers + result.output, fmt::format(" {}/", thrust_directory));
  if (as_cuda) {
    return result;
  }
  flags.pop_back();
  return workspace.run(preprocess_arguments(), flags);
}

CompiledModule CpuCompiler::compile(const Program& program, const Path& directory,
                                    Waiter& waiter) const {
  const Workspace workspace(directory, program, support_, own_files_, waiter);
  add_thrust(workspace);

  Arguments flags;
  std::string preprocessed;
  bool as_cuda = true;
  const auto compile_once = [&] {
    if (CommandResult result = preprocess(workspace, flags, as_cuda); !result.status.succeeded()) {
      return result;
    }
    preprocessed = workspace.read_preprocessed(preprocessed_file);
    const Translation translation = translate_for_cpu(preprocessed, waiter);
    write_file(directory / preprocessed_file, translation.text);
    // See __activemask in plcuda/cpu/barriers.h.
    const Arguments keep_calls{debug_ ? "-O0" : "-Og", "-fno-omit-frame-pointer"};
    return workspace.run(compile_arguments(),
                         translation.uses_active_mask ? keep_calls : Arguments());
  };
  const auto compile_with = [&](Arguments more) {
    flags = std::move(more);
    return compile_with_readings(program, second_readings, flags, compile_once);
  };
  const CommandResult compiled =
      compile_without_clashes(program, compile_with, [&] { return preprocessed; });
  if (!compiled.status.succeeded()) {
    blame_gpu_header(compiled.output);
    blame_gpu_name(Tokens(preprocessed), compiled.output);
    blame_gpu_symptom(compiled.output);
    throw compile_error(compiled);
  }

  std::vector<OwnLibrary> own_libraries = own_files_.libraries_of(program);
  const Arguments left_out = take_gpu_libraries(program, own_libraries);
  if (const CommandResult linked = workspace.run(link_arguments(program, left_out));
      !linked.status.succeeded()) {
    blame_gpu_name(Tokens(preprocessed), linked.output);
    for (const OwnLibrary& library : own_files_.libraries_of(program)) {
      if (contains(linked.output, "undefined reference") && library.needs_gpu()) {
        throw NeedsGpu("a library with device code", library.path.native());
      }
    }
    throw link_error(linked);
  }

  if (program.is_concurrent) {
    require_concurrency(program, read_elf_symbols(read_file(directory / file_names::object)));
  }
  CompiledModule module = workspace.take_module(compiled.output);
  module.image.traits = deduce_traits(read_elf_symbols(module.image.bytes), {});
  allow_for(own_libraries, module.image.traits);
  module.warnings += warnings_of_undefined_macros(program, as_cuda);
  return module;
}

}  // namespace plcuda::compiler
