#include "language/procedure.hpp"

#include <unordered_map>

#include "base/sha256.hpp"

namespace plcuda::language {
namespace {

// Nothing reports a dropped function, so the cache starts over when it is this full.
constexpr size_t most_cached = 1024;

std::unordered_map<Oid, std::shared_ptr<const Procedure>> cache;

compiler::Program assemble_for(const Body& body, const Signature& signature) {
  std::vector<Passing> arguments;
  arguments.reserve(signature.arguments.size());
  for (const ValueType& type : signature.arguments) {
    arguments.push_back(type.passing);
  }
  return assemble(body, arguments, signature.result.value.passing);
}

std::string hash_of(const compiler::Program& program) {
  Sha256 hash;
  hash.add(program.source);
  for (const std::string& library : program.libraries) {
    hash.add(library);
  }
  return hash.hex();
}

bool is_current(const Procedure& procedure, HeapTuple row) {
  ItemPointerData location = procedure.row_location;
  return procedure.row_xmin == HeapTupleHeaderGetRawXmin(row->t_data) &&
         ItemPointerEquals(&location, &row->t_self);
}

}  // namespace

ReadyProgram::ReadyProgram(const Body& body, const Signature& signature)
    : program_(assemble_for(body, signature)),
      matrix_order_(body.matrix_order.value_or(MatrixOrder::row)),
      id_(hash_of(program_)),
      debug_id_(id_ + " debug") {}

Procedure::Procedure(const pg::FunctionTuple& function)
    : name(function->proname),
      schema(function->pronamespace),
      row_xmin(HeapTupleHeaderGetRawXmin(function.get()->t_data)),
      row_location(function.get()->t_self),
      signature(function),
      text(function.source()),
      body(parse_body(text)),
      as_is(body, signature) {}

std::shared_ptr<const Procedure> Procedure::find(Oid function) {
  const pg::FunctionTuple row(function);
  if (const auto cached = cache.find(function);
      cached != cache.end() && is_current(*cached->second, row.get())) {
    return cached->second;
  }
  auto procedure = std::make_shared<const Procedure>(row);
  if (cache.size() >= most_cached) {
    cache.clear();
  }
  return cache[function] = std::move(procedure);
}

}  // namespace plcuda::language
