#include "compiler/nvcc.hpp"

#include "compiler/diagnostics.hpp"
#include "compiler/module_traits.hpp"

namespace plcuda::compiler {
namespace {

constexpr const char* linked_device_code = "device.o";

// Relocatable code is slower, so only a program whose kernels launch kernels gets it.
constexpr SecondReading nested_launches{"", "requires separate compilation",
                                        "--relocatable-device-code=true"};

constexpr SecondReading second_readings[] = {
    {"STATIC_", "host", "-DPLCUDA_STATIC_IS_DEVICE_ONLY"},  // See plcuda/classic/kernels.h.
    constant_offsetof,
    nested_launches,
};

// nvcc names it after the source.
std::string read_cubin(const Path& directory) {
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (entry.path().extension() == ".cubin" &&
        entry.path().filename().native().starts_with(Path(file_names::source).stem().native())) {
      return read_file(entry.path());
    }
  }
  throw Error(sqlstate::system_error, "nvcc produced no device code");
}

}  // namespace

Arguments Nvcc::common_arguments() const {
  Arguments arguments{
      toolkit_.nvcc(),
      "--compiler-bindir=" + toolkit_.host_compiler.native(),
      fmt::format("--generate-code=arch=compute_{0},code=sm_{0}", architecture_),
  };
  for (const std::string_view flag : host_flags) {
    arguments.push_back(fmt::format("-Xcompiler={}", flag));
  }
  if (debug_) {
    arguments.insert(arguments.end(), {"--debug", "--device-debug"});
  } else {
    arguments.emplace_back("--optimize=3");
  }
  return arguments;
}

Arguments Nvcc::compile_arguments() const {
  Arguments arguments = common_arguments();
  arguments.insert(arguments.end(),
                   {
                       "--std=c++20",
                       "--default-stream=per-thread",
                       "--extended-lambda",
                       "--expt-relaxed-constexpr",
                       "--keep",  // For the cubin.
                       fmt::format("--include-path={}", file_names::headers),
                       "--generate-dependencies-with-compile",
                       fmt::format("--dependency-output={}", file_names::dependencies),
                       fmt::format("--output-file={}", file_names::object),
                       "--compile",
                       file_names::source,
                   });
  return arguments;
}

Arguments Nvcc::link_arguments(const Program& program) const {
  Arguments arguments = compiler::link_arguments(toolkit_.host_compiler, support_);
  arguments.insert(arguments.end(), {
                                        "-L" + toolkit_.libraries.native(),
                                        "-L" + (toolkit_.libraries / "stubs").native(),
                                        // The old kind of search path, which LD_LIBRARY_PATH cannot
                                        // override with another toolkit's.
                                        "-Wl,--disable-new-dtags",
                                        "-Xlinker",
                                        "-rpath=" + toolkit_.libraries.native(),
                                        "-lcudart",
                                    });
  for (const std::string& library : program.libraries) {
    arguments.push_back("-l" + library);
  }
  return arguments;
}

std::string Nvcc::build_key(const Program& program) const {
  return compiler::build_key(program, support_, toolkit_.identity(),
                             {compile_arguments(), link_arguments(program)});
}

CompiledModule Nvcc::compile(const Program& program, const Path& directory, Waiter& waiter) const {
  const Workspace workspace(directory, program, support_, waiter);
  Arguments flags;
  const CommandResult compiled = compile_with_readings(
      program, second_readings, flags, [&] { return workspace.run(compile_arguments(), flags); });
  if (!compiled.status.succeeded()) {
    throw compile_error(compiled);
  }

  const auto link = [&](const Arguments& arguments, const Arguments& more) {
    if (const CommandResult result = workspace.run(arguments, more); !result.status.succeeded()) {
      throw link_error(result);
    }
  };
  if (std::find(flags.begin(), flags.end(), nested_launches.flag) != flags.end()) {
    link(common_arguments(), {"--device-link", file_names::object, "-o", linked_device_code});
    link(link_arguments(program), {linked_device_code, "-lcudadevrt"});
  } else {
    link(link_arguments(program), {});
  }

  CompiledModule module = workspace.take_module(compiled.output);
  const std::string cubin = read_cubin(directory);
  module.image.traits =
      deduce_traits(read_elf_symbols(module.image.bytes), read_elf_symbols(cubin));
  return module;
}

}  // namespace plcuda::compiler
