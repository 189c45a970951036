// Compiles a program for the CPU device: preprocesses it, translates it, and gives it to g++.
// A row function goes the same way, for CUDA's maths, but needs nothing of the device's runtime.
#pragma once

#include <optional>

#include "compiler/workspace.hpp"

namespace plcuda::compiler {

class CpuCompiler final : public Compiler {
 public:
  CpuCompiler(Program::Kind kind, Path host_compiler, std::optional<Path> thrust,
              SupportFiles support, OwnFiles own_files, bool debug)
      : kind_(kind),
        host_compiler_(std::move(host_compiler)),
        thrust_(std::move(thrust)),
        support_(std::move(support)),
        own_files_(std::move(own_files)),
        debug_(debug) {}

  std::string build_key(const Program& program) const override;

  // Throws NeedsGpu for a program that fails only for want of one.
  CompiledModule compile(const Program& program, const Path& directory,
                         Waiter& waiter) const override;

 private:
  bool checks_accesses() const { return debug_ && kind_ != Program::Kind::row; }
  Arguments common_arguments() const;
  Arguments preprocess_arguments() const;
  Arguments compile_arguments() const;
  Arguments link_arguments(const Program& program, const Arguments& left_out) const;
  void add_thrust(const Workspace& workspace) const;
  CommandResult preprocess(const Workspace& workspace, Arguments flags, bool& as_cuda) const;

  Program::Kind kind_;
  Path host_compiler_;
  std::optional<Path> thrust_;
  SupportFiles support_;
  OwnFiles own_files_;
  bool debug_;
};

}  // namespace plcuda::compiler
