#pragma once

#include <map>
#include <memory>

#include "compiler/program.hpp"
#include "language/frame.hpp"
#include "language/signature.hpp"

namespace plcuda::language {

// A body with its includes expanded and its constants known, ready to build.
class ReadyProgram {
 public:
  ReadyProgram(const Body& body, const Signature& signature,
               const std::vector<Constant>& constants);

  const compiler::Program& program() const { return program_; }
  MatrixOrder matrix_order() const { return matrix_order_; }
  bool is_persistent() const { return is_persistent_; }
  bool has_variable(size_t argument) const { return has_variable_[argument]; }
  const std::string& id() const { return id_; }

 private:
  compiler::Program program_;
  MatrixOrder matrix_order_;
  bool is_persistent_;
  std::vector<bool> has_variable_;
  std::string id_;
};

// One version of a PL/CUDA function, parsed.
struct Procedure {
  // The current version. Shared, since a helper can replace the function while it is being called.
  static std::shared_ptr<const Procedure> find(Oid function);

  // By its handler, since a language can be renamed.
  static bool is_our_language(Oid language);
  static bool is_in_our_language(Oid function);

  explicit Procedure(const pg::FunctionTuple& function);
  explicit Procedure(std::string anonymous_block);

  bool has_includes() const { return !body.unexpanded_includes.empty(); }
  bool depends_on_arguments() const { return has_includes() || !constants.empty(); }

  NameData name{};
  Oid oid = InvalidOid;
  Oid schema;
  uint64_t version = 0;  // Changes with its row in pg_proc.
  Signature signature;
  std::string text;
  Body body;  // With its includes unexpanded.
  std::vector<Constant> constants;
  ReadyProgram as_is;  // Likewise, and with no constants.

  // The values that this connection has built it for. Null where its includes decide the rest.
  mutable std::map<std::vector<uint64_t>, std::shared_ptr<const ReadyProgram>> specializations;
};

}  // namespace plcuda::language
