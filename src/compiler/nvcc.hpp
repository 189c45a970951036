// Compiles a program to a module with nvcc.
#pragma once

#include "base/waiter.hpp"
#include "channel/protocol.hpp"
#include "compiler/program.hpp"
#include "compiler/support_files.hpp"
#include "compiler/toolkit.hpp"

namespace plcuda::compiler {

struct CompiledModule {
  channel::ModuleImage image;
  std::string warnings;                      // A line each.
  std::vector<std::string> outside_headers;  // Every header that it read, other than ours.
};

class Nvcc {
 public:
  // `architecture` is a compute capability without its point: 90.
  Nvcc(Toolkit toolkit, SupportFiles support, int architecture, bool debug)
      : toolkit_(std::move(toolkit)),
        support_(std::move(support)),
        architecture_(architecture),
        debug_(debug) {}

  // A hash of all that decides the outcome, outside headers apart.
  std::string build_key(const Program& program) const;

  // Works in `directory`, which must be empty.
  CompiledModule compile(const Program& program, const Path& directory, Waiter& waiter) const;

 private:
  std::vector<std::string> compile_arguments() const;
  std::vector<std::string> link_arguments(const Program& program) const;

  Toolkit toolkit_;
  SupportFiles support_;
  int architecture_;
  bool debug_;
};

// The absolute paths among the prerequisites of a make rule.
std::vector<std::string> parse_dependencies(std::string_view rule);

}  // namespace plcuda::compiler
