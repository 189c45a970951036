// Compiles a program for a GPU.
#pragma once

#include "compiler/toolkit.hpp"
#include "compiler/workspace.hpp"

namespace plcuda::compiler {

class Nvcc final : public Compiler {
 public:
  // `architecture` is a compute capability without its point: 90.
  Nvcc(Toolkit toolkit, SupportFiles support, int architecture, bool debug)
      : toolkit_(std::move(toolkit)),
        support_(std::move(support)),
        architecture_(architecture),
        debug_(debug) {}

  std::string build_key(const Program& program) const override;
  CompiledModule compile(const Program& program, const Path& directory,
                         Waiter& waiter) const override;

 private:
  Arguments common_arguments() const;
  Arguments compile_arguments() const;
  Arguments link_arguments(const Program& program) const;

  Toolkit toolkit_;
  SupportFiles support_;
  int architecture_;
  bool debug_;
};

}  // namespace plcuda::compiler
