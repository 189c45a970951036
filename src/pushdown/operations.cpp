#include "pushdown/operations.hpp"

#include <algorithm>
#include <array>
#include <map>

extern "C" {
#include <utils/fmgrtab.h>
}

namespace plcuda::pushdown {
namespace {

using Kind = Operation::Kind;
using Names = std::initializer_list<std::string_view>;
using Renamed = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// Each is beside its negation.
constexpr std::array<std::string_view, 6> comparisons{"eq", "ne", "lt", "ge", "gt", "le"};

// By the names of the C functions, which an operator and its aliases share.
class Table {
 public:
  Table() {
    add_comparisons();
    add_arithmetic();
    for (const auto name :
         Names{"i2toi4", "i4toi2", "int28", "int82", "int48",     "int84",    "i2tof", "i4tof",
               "i8tof",  "i2tod",  "i4tod", "i8tod", "ftoi2",     "ftoi4",    "ftoi8", "dtoi2",
               "dtoi4",  "dtoi8",  "ftod",  "dtof",  "int4_bool", "bool_int4"}) {
      add(name, Kind::cast, "cast");
    }
    for (const auto name :
         Names{"dround", "dceil",  "dfloor", "dtrunc", "dsign",   "dsqrt",  "dcbrt",
               "dexp",   "dpow",   "dlog1",  "dlog10", "dsin",    "dcos",   "dtan",
               "dcot",   "dasin",  "dacos",  "datan",  "datan2",  "dsinh",  "dcosh",
               "dtanh",  "dasinh", "dacosh", "datanh", "degrees", "radians"}) {
      add(name, Kind::plain, name);
    }
    add("date_pli", Kind::plain, "date_plus");
    add("date_mii", Kind::plain, "date_minus");
    add("date_mi", Kind::plain, "date_difference");
    add("date_timestamp", Kind::plain, "date_to_timestamp");
    add("timestamp_date", Kind::plain, "timestamp_to_date");
    add("date_finite", Kind::test, "is_finite");
    add("timestamp_finite", Kind::test, "is_finite");
  }

  std::optional<Operation> find(std::string_view function) const {
    const auto found = operations_.find(function);
    return found != operations_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  void add(std::string_view function, Kind kind, std::string_view name) {
    operations_.emplace(function, Operation{kind, name});
  }

  void add_products(Names types, Renamed operators) {
    for (const auto type : types) {
      for (const auto& [ending, name] : operators) {
        add(fmt::format("{}{}", type, ending), Kind::arithmetic, name);
      }
    }
  }

  void add_comparisons() {
    for (const auto name : comparisons) {
      for (const auto types :
           Names{"bool", "int2", "int4", "int8", "int24", "int42", "int28", "int82", "int48",
                 "int84", "float4", "float8", "float48", "float84", "date_", "timestamp_"}) {
        add(fmt::format("{}{}", types, name), Kind::comparison, name);
      }
      const Names times{"date", "timestamp", "timestamptz"};
      for (const auto left : times) {
        for (const auto right : times) {
          add(fmt::format("{}_{}_{}", left, name, right), Kind::comparison, name);
        }
      }
    }
  }

  void add_arithmetic() {
    add_products({"int2", "int4", "int8", "int24", "int42", "int28", "int82", "int48", "int84",
                  "float4", "float8", "float48", "float84"},
                 {{"pl", "add"}, {"mi", "subtract"}, {"mul", "multiply"}, {"div", "divide"}});
    add_products({"int2", "int4", "int8", "float4", "float8"},
                 {{"um", "negate"}, {"up", "identity"}, {"abs", "absolute"}});
    add_products({"int2", "int4", "int8"}, {{"mod", "modulo"},
                                            {"and", "bit_and"},
                                            {"or", "bit_or"},
                                            {"xor", "bit_xor"},
                                            {"not", "bit_not"}});
  }

  std::map<std::string, Operation, std::less<>> operations_;
};

}  // namespace

std::optional<Operation> find_operation(Oid function) {
  static const Table table;
  if (function > fmgr_last_builtin_oid ||
      fmgr_builtin_oid_index[function] == InvalidOidBuiltinMapping) {
    return std::nullopt;
  }
  return table.find(fmgr_builtins[fmgr_builtin_oid_index[function]].funcName);
}

std::string_view negation_of(std::string_view comparison) {
  const size_t index = std::ranges::find(comparisons, comparison) - comparisons.begin();
  return comparisons.at(index ^ 1);
}

}  // namespace plcuda::pushdown
