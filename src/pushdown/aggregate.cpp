#include "pushdown/aggregate.hpp"

#include "pg/catalog.hpp"
#include "plcuda/query/ordering.h"

extern "C" {
#include <access/transam.h>
#include <utils/fmgrprotos.h>
#include <utils/numeric.h>
}

namespace plcuda::pushdown {
namespace {

using Kind = Aggregate::Kind;

constexpr std::pair<std::string_view, Kind> kinds[] = {
    {"count", Kind::count},  {"sum", Kind::sum},          {"avg", Kind::average},
    {"min", Kind::least},    {"bool_and", Kind::least},   {"every", Kind::least},
    {"max", Kind::greatest}, {"bool_or", Kind::greatest},
};

// These two may raise.
Datum numeric_of(query::Word integer) {
  return NumericGetDatum(int64_to_numeric(static_cast<int64>(integer)));
}

Datum exact_sum(const query::Partial& total, Scalar type) {
  if (type != Scalar::int8) {
    return numeric_of(total.low);
  }
  const Datum upper = DirectFunctionCall2(numeric_mul, numeric_of(total.high + (total.low >> 32)),
                                          numeric_of(query::Word{1} << 32));
  return DirectFunctionCall2(numeric_add, upper, numeric_of(static_cast<uint32_t>(total.low)));
}

Datum finish_integers(const Aggregate& aggregate, const query::Partial& total) {
  if (aggregate.kind == Kind::sum && aggregate.type != Scalar::int8) {
    return total.low;
  }
  return pg::call([&] {
    const Datum sum = exact_sum(total, aggregate.type);
    return aggregate.kind == Kind::sum
               ? sum
               : DirectFunctionCall2(numeric_div, sum, numeric_of(total.count));
  });
}

Datum finish_floats(const Aggregate& aggregate, const query::Partial& total) {
  const auto sum = query::same_bits<double>(total.low);
  if (aggregate.kind == Kind::average) {
    return Float8GetDatum(sum / static_cast<double>(total.count));
  }
  return aggregate.type == Scalar::float4 ? Float4GetDatum(static_cast<float>(sum))
                                          : Float8GetDatum(sum);
}

}  // namespace

std::optional<Aggregate> Aggregate::find(const Aggref& call) {
  if (call.aggfnoid >= FirstGenbkiObjectId || call.aggdistinct != NIL || call.aggorder != NIL) {
    return std::nullopt;
  }
  const std::optional<Scalar> type =
      call.args == NIL ? Scalar::boolean : scalar_of(linitial_oid(call.aggargtypes));
  const pg::FunctionTuple function(call.aggfnoid);
  for (const auto& [name, kind] : kinds) {
    if (type && name == NameStr(function->proname)) {
      return Aggregate{kind, *type};
    }
  }
  return std::nullopt;
}

std::string_view Aggregate::accumulator() const {
  switch (kind) {
    case Kind::count:
      return "Count";
    case Kind::sum:
      return is_float(type) ? "FloatSum<false>" : "IntegerSum";
    case Kind::average:
      return is_float(type) ? "FloatSum<true>" : "IntegerSum";
    default:
      return kind == Kind::least ? "Extreme<true>" : "Extreme<false>";
  }
}

query::Fold Aggregate::fold() const {
  if (kind == Kind::least || kind == Kind::greatest) {
    return query::Fold::greatest;
  }
  return kind != Kind::count && is_float(type) ? query::Fold::doubles : query::Fold::integers;
}

NullableDatum Aggregate::finish(const query::Partial& total) const {
  if (kind == Kind::count || total.count == 0) {
    return {.value = total.count, .isnull = kind != Kind::count};
  }
  if (fold() == query::Fold::greatest) {
    const auto key = static_cast<int64_t>(kind == Kind::least ? ~total.low : total.low);
    return {.value = value_of_key(key, type), .isnull = false};
  }
  return {.value = is_float(type) ? finish_floats(*this, total) : finish_integers(*this, total),
          .isnull = false};
}

}  // namespace plcuda::pushdown
