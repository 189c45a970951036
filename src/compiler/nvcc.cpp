#include "compiler/nvcc.hpp"

#include <set>

#include "base/machine.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/module_traits.hpp"

namespace plcuda::compiler {
namespace {

namespace fs = std::filesystem;

// nvcc runs its stages through a shell. So it gets these fixed, relative names and nothing that a
// user wrote, and g++, which uses no shell, does the linking.
constexpr const char* source_file = "function.cu";
constexpr const char* object_file = "function.o";
constexpr const char* dependency_file = "function.d";
constexpr const char* exports_file = "exports.map";
constexpr const char* module_file = "function.so";
constexpr const char* headers_link = "include";

CommandResult run_tool(std::vector<std::string> arguments, const Path& directory, Waiter& waiter) {
  Command command{
      .arguments = std::move(arguments),
      .environment = {"PATH=" + program_search_path(), "TMPDIR=.", "LC_ALL=C"},
      .directory = directory,
      .memory_limit = usable_memory() / 2,
  };
  if (const std::string_view path = environment_variable("LD_LIBRARY_PATH"); !path.empty()) {
    command.environment.push_back(fmt::format("LD_LIBRARY_PATH={}", path));
  }
  return run_command(command, waiter);
}

// Another reading of a classic name, which the headers explain, and the errors that call for it.
struct SecondReading {
  std::string_view name;
  std::string_view symptom;
  const char* definition;
};

constexpr SecondReading second_readings[] = {
    {"STATIC_", "host", "-DPLCUDA_STATIC_IS_DEVICE_ONLY"},
    {"PLCUDA_OFFSETOF", "constant", "-DPLCUDA_OFFSETOF_IS_CONSTANT"},
};

// Returns what the compiler printed.
std::string compile_object(const Program& program, std::vector<std::string> arguments,
                           const Path& directory, Waiter& waiter) {
  CommandResult result = run_tool(arguments, directory, waiter);
  for (const SecondReading& reading : second_readings) {
    if (result.status.succeeded() || !contains(program.source, reading.name) ||
        !contains(result.output, reading.symptom)) {
      continue;
    }
    arguments.emplace_back(reading.definition);
    CommandResult second = run_tool(arguments, directory, waiter);
    // A reading that brings more errors is not the one that the author meant.
    if (second.status.succeeded() || count_errors(second.output) <= count_errors(result.output)) {
      result = std::move(second);
    } else {
      arguments.pop_back();
    }
  }
  if (!result.status.succeeded()) {
    throw compile_error(result);
  }
  return std::move(result.output);
}

std::string read_cubin(const Path& directory) {
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (entry.path().extension() == ".cubin") {
      return read_file(entry.path());
    }
  }
  throw Error(sqlstate::system_error, "nvcc produced no device code");
}

std::set<Path> files_under(const Path& directory) {
  std::error_code error;
  std::set<Path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory, error)) {
    if (entry.is_regular_file()) {
      files.insert(entry.path());
    }
  }
  if (error) {
    throw os_error(fmt::format("read directory \"{}\"", directory.native()), error.value());
  }
  return files;
}

}  // namespace

std::vector<std::string> Nvcc::compile_arguments() const {
  std::vector<std::string> arguments{
      toolkit_.nvcc(),
      "--compiler-bindir=" + toolkit_.host_compiler.native(),
      "--std=c++20",
      fmt::format("--generate-code=arch=compute_{0},code=sm_{0}", architecture_),
      "--default-stream=per-thread",
      "--extended-lambda",
      "--expt-relaxed-constexpr",
      "--keep",  // For the cubin.
      // So that the module unloads, and shows only the statics and imports that it really uses.
      "-Xcompiler=-fPIC,-fvisibility=hidden,-fno-gnu-unique,-ffunction-sections,-fdata-sections",
      // So that C in the classic manner means what it says.
      "-Xcompiler=-fsigned-char,-fno-strict-aliasing,-fno-finite-loops",
      // A huge frame must hit the stack's guard, and a pointer to a local would become a NULL.
      "-Xcompiler=-fstack-clash-protection,-Werror=return-local-addr",
      fmt::format("--include-path={}", headers_link),
      "--generate-dependencies-with-compile",
      fmt::format("--dependency-output={}", dependency_file),
      fmt::format("--output-file={}", object_file),
      "--compile",
      source_file,
  };
  if (debug_) {
    arguments.insert(arguments.end(), {"--debug", "--device-debug"});
  } else {
    arguments.emplace_back("--optimize=3");
  }
  return arguments;
}

std::vector<std::string> Nvcc::link_arguments(const Program& program) const {
  std::vector<std::string> arguments{
      toolkit_.host_compiler,
      "-shared",
      "-o",
      module_file,
      object_file,
      "@" + support_.link_options().native(),
      fmt::format("-Wl,--version-script={}", exports_file),
      "-Wl,--gc-sections,--no-undefined",
      "-Wl,--no-as-needed",  // The linker cannot see a use that the worker intercepts.
      support_.worker_library(),
      "-L" + toolkit_.libraries.native(),
      "-L" + (toolkit_.libraries / "stubs").native(),
      // The old kind of search path, which LD_LIBRARY_PATH cannot override with another toolkit's.
      "-Wl,--disable-new-dtags",
      "-Xlinker",
      "-rpath=" + toolkit_.libraries.native(),
      "-lcudart",
  };
  for (const std::string& library : program.libraries) {
    arguments.push_back("-l" + library);
  }
  return arguments;
}

std::string Nvcc::build_key(const Program& program) const {
  Sha256 hash;
  hash.add(program.source).add(toolkit_.identity()).add(read_file(support_.link_options()));
  for (const auto& arguments : {compile_arguments(), link_arguments(program)}) {
    for (const std::string& argument : arguments) {
      hash.add(argument);
    }
  }
  for (const Path& header : files_under(support_.headers())) {
    hash.add(header.native()).add(read_file(header));
  }
  return hash.hex();
}

CompiledModule Nvcc::compile(const Program& program, const Path& directory, Waiter& waiter) const {
  write_file(directory / source_file, program.source);
  write_file(directory / exports_file, "{ global: plcuda_entry; local: *; };\n");
  if (symlink(support_.headers().c_str(), (directory / headers_link).c_str()) != 0) {
    throw os_error("link the PL/CUDA headers into the build directory");
  }

  const std::string output = compile_object(program, compile_arguments(), directory, waiter);
  if (const CommandResult result = run_tool(link_arguments(program), directory, waiter);
      !result.status.succeeded()) {
    throw link_error(result);
  }

  CompiledModule module;
  module.image.bytes = read_file(directory / module_file);
  const std::string cubin = read_cubin(directory);
  module.image.traits =
      deduce_traits(read_elf_symbols(module.image.bytes), read_elf_symbols(cubin));
  module.warnings = grave_warnings(output);
  module.outside_headers = parse_dependencies(read_file(directory / dependency_file));
  return module;
}

std::vector<std::string> parse_dependencies(std::string_view rule) {
  std::vector<std::string> paths;
  std::string word;
  for (size_t i = 0; i <= rule.size(); ++i) {
    if (rule.substr(i).starts_with("\\ ")) {
      word += rule[++i];
    } else if (i < rule.size() && !contains(whitespace, rule.substr(i, 1))) {
      word += rule[i];
    } else {
      if (word.starts_with('/')) {
        paths.push_back(word);
      }
      word.clear();
    }
  }
  return paths;
}

}  // namespace plcuda::compiler
