#pragma once

#include <memory>

#include "language/signature.hpp"

namespace plcuda::language {

// A body with its includes expanded, ready to build.
class ReadyProgram {
 public:
  ReadyProgram(const Body& body, const Signature& signature);

  const compiler::Program& program() const { return program_; }
  MatrixOrder matrix_order() const { return matrix_order_; }
  const std::string& module_id(bool debug) const { return debug ? debug_id_ : id_; }

 private:
  compiler::Program program_;
  MatrixOrder matrix_order_;
  std::string id_;
  std::string debug_id_;
};

// One version of a PL/CUDA function, parsed.
struct Procedure {
  // The current version. Shared, since a helper can replace the function while it is being called.
  static std::shared_ptr<const Procedure> find(Oid function);

  explicit Procedure(const pg::FunctionTuple& function);

  bool has_includes() const { return !body.unexpanded_includes.empty(); }

  NameData name;
  Oid schema;
  TransactionId row_xmin;
  ItemPointerData row_location;
  Signature signature;
  std::string text;
  Body body;           // With its includes unexpanded.
  ReadyProgram as_is;  // Likewise.
};

}  // namespace plcuda::language
