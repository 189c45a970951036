// What a build does the same way for every device.
#pragma once

#include <functional>
#include <set>
#include <span>

#include "base/child_process.hpp"
#include "compiler/compiler.hpp"
#include "compiler/own_files.hpp"
#include "compiler/support_files.hpp"

namespace plcuda::compiler {

using Arguments = std::vector<std::string>;

inline void append(Arguments& arguments, const Arguments& more) {
  arguments.insert(arguments.end(), more.begin(), more.end());
}

// nvcc runs its stages through a shell. So the tools get these fixed, relative names and nothing
// that a user wrote, and g++, which uses no shell, does the linking.
namespace file_names {
inline constexpr const char* source = "function.cu";
inline constexpr const char* object = "function.o";
inline constexpr const char* dependencies = "function.d";
inline constexpr const char* link_dependencies = "link.d";
inline constexpr const char* headers = "include";
}  // namespace file_names

// g++'s flags for a function's host code.
inline constexpr std::string_view host_flags[] = {
    // So that the module unloads, and shows only the statics and imports that it really uses.
    "-fPIC", "-fvisibility=hidden", "-fno-gnu-unique", "-ffunction-sections", "-fdata-sections",
    // So that C in the classic manner means what it says.
    "-fsigned-char", "-fno-strict-aliasing", "-fno-finite-loops",
    // A huge frame must hit the stack's guard, and a pointer to a local would become a NULL.
    "-fstack-clash-protection", "-Werror=return-local-addr"};

// To which the caller adds any more objects, its runtime and the program's libraries.
Arguments link_arguments(const Path& host_compiler, const SupportFiles& support);

std::string build_key(const Program& program, const SupportFiles& support,
                      std::string_view identity_of_tools, const std::vector<Arguments>& commands);

// Another reading of a program that has failed to compile, and the errors that call for it.
struct SecondReading {
  std::string_view mention;
  std::string_view symptom;
  std::string_view flag;
};

// See PLCUDA_OFFSETOF in plcuda/classic/postgres.h.
inline constexpr SecondReading constant_offsetof{"PLCUDA_OFFSETOF", "constant",
                                                 "-DPLCUDA_OFFSETOF_IS_CONSTANT"};

// Tries with no more flags, then with those of each reading that helps, which it leaves in `flags`.
CommandResult compile_with_readings(const Program& program, std::span<const SecondReading> readings,
                                    Arguments& flags,
                                    const std::function<CommandResult()>& compile);

// An empty directory, made ready for building one program.
class Workspace {
 public:
  Workspace(Path directory, const Program& program, const SupportFiles& support,
            const OwnFiles& own_files, Waiter& waiter);

  const Path& directory() const { return directory_; }
  void add_link(const Path& name, const Path& target) const;

  CommandResult run(Arguments arguments, const Arguments& more = {}) const;

  // Empty if there is no such file. Throws if it is too large to take apart.
  std::string read_preprocessed(const char* name) const;

  // What the linker made, without its traits.
  CompiledModule take_module(std::string_view compiler_output) const;

 private:
  std::set<std::string> own_libraries_loaded() const;

  Path directory_;
  const OwnFiles& own_files_;
  Waiter& waiter_;
};

}  // namespace plcuda::compiler
