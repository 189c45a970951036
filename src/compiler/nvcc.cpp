#include "compiler/nvcc.hpp"

#include "base/text.hpp"
#include "compiler/concurrency.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/gpu_features.hpp"
#include "compiler/module_traits.hpp"
#include "compiler/name_clashes.hpp"

namespace plcuda::compiler {
namespace {

constexpr const char* linked_device_code = "device.o";
constexpr const char* preprocessed_host_code = "function.cpp4.ii";
constexpr const char* translated_device_code = "function.cudafe1.gpu";

// Relocatable code is slower, so only a program whose kernels launch kernels gets it.
constexpr SecondReading nested_launches{"", "requires separate compilation",
                                        "--relocatable-device-code=true"};

constexpr SecondReading second_readings[] = {
    {"STATIC_", "host", "-DPLCUDA_STATIC_IS_DEVICE_ONLY"},  // See plcuda/classic/kernels.h.
    {"std", "std", "-DPLCUDA_KEEP_FUNCTIONAL"},             // See plcuda/gpu/functional.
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

// Code runs on the later GPUs of its generation, unless it has the features of one alone.
std::string Nvcc::target_for(const Program& program) const {
  std::string named;
  for (const std::string& target : program.architectures) {
    const int number = std::stoi(target);
    if (target.ends_with('a') ? number == architecture_
                              : number / 10 == architecture_ / 10 && number <= architecture_) {
      return target;
    }
    add_item(named, "sm_" + target);
  }
  if (!named.empty()) {
    throw NeedsGpu(
        Error(sqlstate::feature_not_supported, "PL/CUDA function is for another GPU")
            .detail("Its #plcuda_option names {}, and this GPU is sm_{}.", named, architecture_));
  }
  return std::to_string(architecture_);
}

Arguments Nvcc::common_arguments(const Program& program) const {
  Arguments arguments{
      toolkit_.nvcc(),
      "--compiler-bindir=" + toolkit_.host_compiler.native(),
      fmt::format("--generate-code=arch=compute_{0},code=sm_{0}", target_for(program)),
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

Arguments Nvcc::compile_arguments(const Program& program) const {
  Arguments arguments = common_arguments(program);
  arguments.insert(arguments.end(),
                   {
                       "--std=c++20",
                       "--default-stream=per-thread",
                       "--extended-lambda",
                       "--expt-relaxed-constexpr",
                       "--keep",  // For the cubin.
                       fmt::format("--include-path={}", file_names::headers),
                       fmt::format("--include-path={}/plcuda/gpu", file_names::headers),
                       "--generate-dependencies-with-compile",
                       fmt::format("--dependency-output={}", file_names::dependencies),
                       fmt::format("--output-file={}", file_names::object),
                       "--compile",
                       file_names::source,
                   });
  append(arguments, own_files_.include_flags());
  append(arguments, program.nvcc_flags);
  return arguments;
}

Arguments Nvcc::link_arguments(const Program& program, bool with_linked_device_code) const {
  Arguments arguments = compiler::link_arguments(toolkit_.host_compiler, support_);
  if (with_linked_device_code) {
    arguments.emplace_back(linked_device_code);
  }
  append(arguments, own_files_.link_flags(program));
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
  if (with_linked_device_code) {
    arguments.emplace_back("-lcudadevrt");
  }
  return arguments;
}

std::string Nvcc::build_key(const Program& program) const {
  return compiler::build_key(program, support_, toolkit_.identity() + own_files_.identity(program),
                             {compile_arguments(program), link_arguments(program, false)});
}

CompiledModule Nvcc::compile(const Program& program, const Path& directory, Waiter& waiter) const {
  const Workspace workspace(directory, program, support_, own_files_, waiter);
  const std::vector<OwnLibrary> own_libraries = own_files_.libraries_of(program);
  Arguments device_archives;
  for (const OwnLibrary& library : own_libraries) {
    if (library.needs_device_link()) {
      device_archives.push_back(library.path_in_workspace);
    }
  }

  Arguments flags;
  const auto compile_with = [&](Arguments more) {
    flags = std::move(more);
    if (!device_archives.empty()) {
      flags.emplace_back(nested_launches.flag);
    }
    return compile_with_readings(program, second_readings, flags,
                                 [&] { return workspace.run(compile_arguments(program), flags); });
  };
  const CommandResult compiled = compile_without_clashes(
      program, compile_with, [&] { return workspace.read_preprocessed(preprocessed_host_code); });
  if (!compiled.status.succeeded()) {
    throw compile_error(compiled);
  }

  const auto link = [&](const Arguments& arguments, const Arguments& more) {
    if (const CommandResult result = workspace.run(arguments, more); !result.status.succeeded()) {
      throw link_error(result);
    }
  };
  const bool is_relocatable = std::count(flags.begin(), flags.end(), nested_launches.flag) != 0;
  if (is_relocatable) {
    append(device_archives, {"--device-link", file_names::object, "-o", linked_device_code});
    link(common_arguments(program), device_archives);
  }
  link(link_arguments(program, is_relocatable), {});

  CompiledModule module = workspace.take_module(compiled.output);
  const std::string cubin = read_cubin(directory);
  const std::vector<ElfSymbol> device_symbols = read_elf_symbols(cubin);
  module.image.traits = deduce_traits(read_elf_symbols(module.image.bytes), device_symbols);
  const std::string object = read_file(directory / file_names::object);
  if (program.is_concurrent) {
    require_concurrency(program, read_elf_symbols(object), device_symbols,
                        try_read_file(directory / translated_device_code).value_or(""));
  }
  if (is_relocatable && own_libraries.empty()) {
    // The device runtime's variables carry nothing from one call to the next.
    module.image.traits.has_statics =
        deduce_traits(read_elf_symbols(object), device_symbols).has_statics;
  }
  allow_for(own_libraries, module.image.traits);
  return module;
}

}  // namespace plcuda::compiler
