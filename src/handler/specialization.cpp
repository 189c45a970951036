#include "handler/specialization.hpp"

#include "language/pgvector.hpp"
#include "language/session.hpp"
#include "pg/values.hpp"

extern "C" {
#include <access/detoast.h>
}

namespace plcuda::handler {
namespace {

using namespace language;
using Part = SpecializedName::Part;

// As plcuda::array counts it, from no more of the value than its header.
uint64_t extent_of(Datum value, const CppType& type, Part part) {
  if (type.form == abi::Form::vector) {
    const size_t size = pg::call([value] { return toast_raw_datum_size(value); });
    return part == Part::width ? 1 : (size - pgvector::header_size) / type.element.size;
  }
  auto* const header = reinterpret_cast<ArrayType*>(pg::call([value] {
    return PG_DETOAST_DATUM_SLICE(pg::flat_if_at_hand(value), 0, ARR_OVERHEAD_NONULLS(MAXDIM));
  }));
  const std::span<const int> lengths(ARR_DIMS(header), ARR_NDIM(header));
  uint64_t extent = lengths.empty() ? 0 : 1;
  for (size_t i = 0; i < lengths.size(); ++i) {
    extent *= (i == 0) == (part == Part::height) ? lengths[i] : 1;
  }
  pfree(header);
  return extent;
}

uint64_t value_of(const Constant& constant, const Parameter& parameter, NullableDatum argument) {
  if (argument.isnull) {
    throw Error(sqlstate::null_value_not_allowed, "argument \"{}\" is NULL", parameter.name)
        .detail("#plcuda_specialize needs its value.")
        .hint("Make the function STRICT.");
  }
  if (constant.part != Part::value) {
    return extent_of(argument.value, parameter.type, constant.part);
  }
  // A Datum's other bytes can be anything.
  return argument.value & (UINT64_MAX >> (64 - 8 * parameter.type.length));
}

}  // namespace

std::shared_ptr<const ReadyProgram> specialize(const Procedure& procedure, const Body* expanded,
                                               FunctionCallInfo fcinfo) {
  const Interface& interface = procedure.signature.interface;
  std::vector<Constant> constants =
      expanded != nullptr ? find_constants(*expanded, interface) : procedure.constants;
  std::vector<uint64_t> values;
  values.reserve(constants.size());
  for (Constant& constant : constants) {
    constant.value =
        value_of(constant, interface.arguments[constant.argument], fcinfo->args[constant.argument]);
    values.push_back(constant.value);
  }

  const auto known = procedure.specializations.find(values);
  const bool is_new = known == procedure.specializations.end() && !values.empty();
  if (!is_new && expanded == nullptr) {
    return known->second;
  }
  if (is_new && procedure.specializations.size() == most_specializations) {
    throw Error(sqlstate::program_limit_exceeded, "function has too many specializations")
        .detail("This connection has called it with {} combinations of values, which is the most.",
                most_specializations)
        .hint("Each takes a compile. Give #plcuda_specialize only arguments that have few values.");
  }
  auto program = std::make_shared<const ReadyProgram>(
      expanded != nullptr ? *expanded : procedure.body, procedure.signature, constants);
  if (is_new) {
    session::build(program->program(), session::Warnings::hide);
    procedure.specializations[values] = expanded == nullptr ? program : nullptr;
  }
  return program;
}

}  // namespace plcuda::handler
