#include "compiler/workspace.hpp"

#include <set>

#include "base/machine.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "compiler/diagnostics.hpp"

namespace plcuda::compiler {
namespace {

namespace fs = std::filesystem;

constexpr const char* exports_file = "exports.map";
constexpr const char* module_file = "function.so";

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

Arguments link_arguments(const Path& host_compiler, const SupportFiles& support) {
  return {
      host_compiler,
      "-shared",
      "-o",
      module_file,
      file_names::object,
      "@" + support.link_options().native(),
      fmt::format("-Wl,--version-script={}", exports_file),
      "-Wl,--gc-sections,--no-undefined",
      "-Wl,--no-as-needed",  // The linker cannot see a use that the worker intercepts.
      support.worker_library(),
  };
}

std::string build_key(const Program& program, const SupportFiles& support,
                      std::string_view identity_of_tools, const std::vector<Arguments>& commands) {
  Sha256 hash;
  hash.add(program.source).add(identity_of_tools).add(read_file(support.link_options()));
  for (const Arguments& command : commands) {
    for (const std::string& argument : command) {
      hash.add(argument);
    }
  }
  for (const Path& header : files_under(support.headers())) {
    hash.add(header.native()).add(read_file(header));
  }
  return hash.hex();
}

CommandResult compile_with_readings(const Program& program, std::span<const SecondReading> readings,
                                    Arguments& flags,
                                    const std::function<CommandResult()>& compile) {
  CommandResult result = compile();
  for (const SecondReading& reading : readings) {
    if (result.status.succeeded() || !contains(program.source, reading.mention) ||
        !contains(result.output, reading.symptom)) {
      continue;
    }
    flags.emplace_back(reading.flag);
    CommandResult second = compile();
    // A reading that brings more errors is not the one that the author meant.
    if (second.status.succeeded() || count_errors(second.output) <= count_errors(result.output)) {
      result = std::move(second);
    } else {
      flags.pop_back();
    }
  }
  return result;
}

Workspace::Workspace(Path directory, const Program& program, const SupportFiles& support,
                     Waiter& waiter)
    : directory_(std::move(directory)), waiter_(waiter) {
  write_file(directory_ / file_names::source, program.source);
  write_file(directory_ / exports_file, "{ global: plcuda_entry; local: *; };\n");
  add_link(file_names::headers, support.headers());
}

void Workspace::add_link(const Path& name, const Path& target) const {
  if (symlink(target.c_str(), (directory_ / name).c_str()) != 0) {
    throw os_error(fmt::format("link \"{}\" into the build directory", target.native()));
  }
}

CommandResult Workspace::run(Arguments arguments, const Arguments& more) const {
  arguments.insert(arguments.end(), more.begin(), more.end());
  Command command{
      .arguments = std::move(arguments),
      .environment = {"PATH=" + program_search_path(), "TMPDIR=.", "LC_ALL=C"},
      .directory = directory_,
      .memory_limit = usable_memory() / 2,
  };
  if (const std::string_view path = environment_variable("LD_LIBRARY_PATH"); !path.empty()) {
    command.environment.push_back(fmt::format("LD_LIBRARY_PATH={}", path));
  }
  return run_command(command, waiter_);
}

CompiledModule Workspace::take_module(std::string_view compiler_output) const {
  return {.image = {.bytes = read_file(directory_ / module_file), .traits = {}},
          .warnings = grave_warnings(compiler_output),
          .outside_headers = parse_dependencies(read_file(directory_ / file_names::dependencies))};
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
