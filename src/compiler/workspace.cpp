#include "compiler/workspace.hpp"

#include "base/machine.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "compiler/dependencies.hpp"
#include "compiler/diagnostics.hpp"

namespace plcuda::compiler {
namespace {

namespace fs = std::filesystem;

constexpr const char* exports_file = "exports.map";
constexpr const char* module_file = "function.so";

// Translation takes several times this in the backend. All of Thrust is less than a tenth of it.
constexpr uintmax_t most_preprocessed_bytes = uintmax_t{64} << 20;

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

// The greatest number if it cannot be told.
uintmax_t free_bytes(const Path& directory) {
  std::error_code ignored;
  return fs::space(directory, ignored).available;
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
      "-Wl,--build-id=none",  // With one, ld overlooks a failure of its last write.
      "-Wl,--no-as-needed",   // The linker cannot see a use that the worker intercepts.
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
                     const OwnFiles& own_files, Waiter& waiter)
    : directory_(std::move(directory)), own_files_(own_files), waiter_(waiter) {
  write_file(directory_ / file_names::source, program.source);
  write_file(directory_ / exports_file, "{ global: plcuda_entry; local: *; };\n");
  add_link(file_names::headers, support.headers());
  for (const OwnFiles::Link& link : own_files.links()) {
    add_link(link.name, link.directory);
  }
}

void Workspace::add_link(const Path& name, const Path& target) const {
  if (symlink(target.c_str(), (directory_ / name).c_str()) != 0) {
    throw os_error(fmt::format("link \"{}\" into the build directory", target.native()));
  }
}

CommandResult Workspace::run(Arguments arguments, const Arguments& more) const {
  append(arguments, more);
  Command command{
      .arguments = std::move(arguments),
      .environment = {"PATH=" + program_search_path(), "TMPDIR=.", "LC_ALL=C"},
      .directory = directory_,
      .memory_limit = usable_memory() / 2,
  };
  if (const std::string_view path = environment_variable("LD_LIBRARY_PATH"); !path.empty()) {
    command.environment.push_back(fmt::format("LD_LIBRARY_PATH={}", path));
  }
  const uintmax_t free_at_start = free_bytes(directory_);
  CommandResult result = run_command(command, waiter_);
  blame_failed_write(result, std::min(free_at_start, free_bytes(directory_)));
  return result;
}

std::string Workspace::read_preprocessed(const char* name) const {
  std::error_code error;
  if (const uintmax_t size = fs::file_size(directory_ / name, error);
      !error && size > most_preprocessed_bytes) {
    throw Error(sqlstate::program_limit_exceeded, "PL/CUDA function is too large")
        .detail("With its headers and macros it has more than {} MB.",
                most_preprocessed_bytes >> 20);
  }
  return error ? "" : read_file(directory_ / name);
}

// The linker does not open the libraries that a library needs. A line is "name => path (address)".
std::set<std::string> Workspace::own_libraries_loaded() const {
  constexpr std::string_view arrow = " => ";
  const Path ldd = find_program("ldd", program_search_path()).value_or("/usr/bin/ldd");
  const CommandResult listing = run({ldd, fmt::format("./{}", module_file)});
  std::set<std::string> paths;
  for (std::string_view line : split(listing.output, '\n')) {
    if (const size_t at = line.find(arrow); at != std::string_view::npos) {
      line = line.substr(0, line.rfind(" (0x")).substr(at + arrow.size());
      if (own_files_.holds(line)) {
        paths.emplace(line);
      }
    }
  }
  return paths;
}

CompiledModule Workspace::take_module(std::string_view compiler_output) const {
  std::set<std::string> files;
  for (const std::string& header :
       parse_dependencies(read_file(directory_ / file_names::dependencies))) {
    if (const std::optional<std::string> path = own_files_.real_path(header)) {
      files.insert(*path);
    }
  }
  // The linker escapes nothing, but it also gives each input a line of its own with a colon.
  const std::string linked = try_read_file(directory_ / file_names::link_dependencies).value_or("");
  for (const std::string_view line : split(linked, '\n')) {
    const std::optional<std::string> path =
        line.ends_with(':') ? own_files_.real_path(line.substr(0, line.size() - 1)) : std::nullopt;
    if (path && own_files_.holds(*path)) {
      files.insert(*path);
    }
  }
  if (!linked.empty()) {
    files.merge(own_libraries_loaded());
  }
  return {.image = {.bytes = read_file(directory_ / module_file), .traits = {}, .own_files = {}},
          .warnings = grave_warnings(compiler_output),
          .outside_files = {files.begin(), files.end()}};
}

}  // namespace plcuda::compiler
