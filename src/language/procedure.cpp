#include "language/procedure.hpp"

#include <unordered_map>

#include "base/sha256.hpp"
#include "language/assembly.hpp"
#include "language/row_function.hpp"

extern "C" {
#include <catalog/pg_language.h>
#include <catalog/pg_namespace.h>
}

namespace plcuda::language {
namespace {

// Nothing reports a dropped function, so the cache starts over when it is this full.
constexpr size_t most_cached = 1024;

std::unordered_map<Oid, std::shared_ptr<const Procedure>> cache;

std::string hash_of(const compiler::Program& program, bool is_persistent) {
  Sha256 hash;
  hash.add(program.source)
      .add(is_persistent           ? "persistent"
           : program.is_concurrent ? "concurrent"
                                   : "fresh");
  for (const auto* const list : {&program.libraries, &program.nvcc_flags, &program.architectures}) {
    for (const std::string& item : *list) {
      hash.add(item);
    }
    hash.add("\n");
  }
  return hash.hex();
}

// The transaction that wrote the row, and its place.
uint64_t version_of(HeapTuple row) {
  const uint64_t place = uint64_t{ItemPointerGetBlockNumberNoCheck(&row->t_self)} << 10 |
                         ItemPointerGetOffsetNumberNoCheck(&row->t_self);
  return uint64_t{HeapTupleHeaderGetRawXmin(row->t_data)} << 32 ^ place;
}

}  // namespace

ReadyProgram::ReadyProgram(const Body& body, const Signature& signature,
                           const std::vector<Constant>& constants)
    : matrix_order_(body.matrix_order.value_or(MatrixOrder::row)),
      is_persistent_(body.is_persistent) {
  if (body.is_row) {
    program_ = row_function_program(body, signature.interface);
  } else {
    Frame frame = frame_for(body, signature.interface, constants);
    program_ = assemble(body, frame);
    has_variable_ = std::move(frame.has_variable);
  }
  id_ = hash_of(program_, is_persistent_);
}

Procedure::Procedure(const pg::FunctionTuple& function)
    : name(function->proname),
      oid(function->oid),
      schema(function->pronamespace),
      version(version_of(function.get())),
      signature(function),
      text(function.source()),
      body(parse_body(text)),
      constants(find_constants(body, signature.interface)),
      as_is(body, signature, {}) {}

Procedure::Procedure(std::string anonymous_block)
    : schema(PG_CATALOG_NAMESPACE),
      text(std::move(anonymous_block)),
      body(parse_body(text)),
      constants(find_constants(body, signature.interface)),
      as_is(body, signature, {}) {}

bool Procedure::is_our_language(Oid language) {
  return pg::call([language] {
    return pg::is_c_function(pg::cached_oid(LANGOID, language, Anum_pg_language_lanplcallfoid),
                             "plcuda_call_handler");
  });
}

bool Procedure::is_in_our_language(Oid function) {
  return is_our_language(pg::FunctionTuple(function)->prolang);
}

std::shared_ptr<const Procedure> Procedure::find(Oid function) {
  const pg::FunctionTuple row(function);
  if (const auto cached = cache.find(function); cached != cache.end() &&
                                                cached->second->version == version_of(row.get()) &&
                                                cached->second->signature.is_current()) {
    return cached->second;
  }
  auto procedure = std::make_shared<const Procedure>(row);
  if (cache.size() >= most_cached) {
    cache.clear();
  }
  return cache[function] = std::move(procedure);
}

}  // namespace plcuda::language
