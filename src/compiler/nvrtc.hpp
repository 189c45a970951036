// Compiles the kernel of a query for a GPU. Its module is a cubin.
#pragma once

#include "compiler/toolkit.hpp"
#include "compiler/workspace.hpp"

namespace plcuda::compiler {

class Nvrtc final : public Compiler {
 public:
  Nvrtc(Toolkit toolkit, SupportFiles support, int architecture, bool debug)
      : toolkit_(std::move(toolkit)),
        support_(std::move(support)),
        architecture_(architecture),
        debug_(debug) {}

  std::string build_key(const Program& program) const override;
  CompiledModule compile(const Program& program, const Path& directory,
                         Waiter& waiter) const override;

 private:
  Arguments arguments() const;

  Toolkit toolkit_;
  SupportFiles support_;
  int architecture_;
  bool debug_;
};

}  // namespace plcuda::compiler
