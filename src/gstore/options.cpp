#include "gstore/options.hpp"

#include <charconv>

#include "base/text.hpp"
#include "pg/guard.hpp"

extern "C" {
#include <access/reloptions.h>
#include <catalog/pg_attribute.h>
#include <catalog/pg_foreign_table.h>
#include <commands/defrem.h>
#include <nodes/parsenodes.h>
#include <utils/builtins.h>
}

namespace plcuda::gstore {
namespace {

struct Option {
  // Anyone can call the validator, and give it an option that has no value.
  explicit Option(const DefElem* element)
      : name(element->defname),
        value(pg::call([element] { return defGetString(const_cast<DefElem*>(element)); })) {}

  Error unknown(std::string_view hint) const {
    return Error(sqlstate::fdw_invalid_option_name, "invalid option \"{}\"", name).hint("{}", hint);
  }

  Error invalid(std::string_view valid) const {
    return Error(sqlstate::invalid_parameter_value, R"(invalid value for option "{}": "{}")", name,
                 value)
        .hint("Valid values are {}.", valid);
  }

  bool as_boolean() const {
    bool result = false;
    if (!parse_bool_with_len(value.data(), value.size(), &result)) {
      throw invalid(R"("true" and "false")");
    }
    return result;
  }

  // A dump has to load on a machine with fewer GPUs, so whether it exists is not asked here.
  int as_device() const {
    int16_t number = -1;
    const char* const end = value.data() + value.size();
    if (std::from_chars(value.data(), end, number).ptr != end || number < 0) {
      throw invalid("the numbers of GPUs, from 0");
    }
    return number;
  }

  void require_one_of(std::string_view one, std::string_view other) const {
    if (!is_one_of(value, {one, other})) {
      throw invalid(fmt::format(R"("{}" and "{}")", one, other));
    }
  }

  std::string_view name;
  std::string_view value;
};

Datum validate(FunctionCallInfo fcinfo) {
  const List* const options = pg::call([&] { return untransformRelOptions(PG_GETARG_DATUM(0)); });
  if (PG_GETARG_OID(1) == ForeignTableRelationId) {
    [[maybe_unused]] const TableOptions valid(options);
  } else if (PG_GETARG_OID(1) == AttributeRelationId) {
    [[maybe_unused]] const ColumnOptions valid(options);
  } else if (options != NIL) {
    throw Option(pg::items<DefElem>(options).front())
        .unknown("Only the tables of gstore_fdw and their columns have options.");
  }
  PG_RETURN_VOID();
}

}  // namespace

TableOptions::TableOptions(const List* options) {
  for (const DefElem* element : pg::items<DefElem>(options)) {
    const Option option(element);
    if (is_one_of(option.name, {"pinning", "device_id"})) {
      if (std::exchange(pinning, option.as_device())) {
        throw Error(sqlstate::syntax_error, R"(options "pinning" and "device_id" are both given)")
            .hint("They are two names for one option.");
      }
    } else if (option.name == "format") {
      option.require_one_of("pgstrom", "default");
    } else if (option.name == "durable") {
      durable = option.as_boolean();
    } else if (option.name == "resident") {
      resident = option.as_boolean();
    } else if (option.name == "query") {
      query = option.value;
    } else {
      throw option.unknown(
          "Valid options of a table are: pinning, device_id, format, durable, resident, query.");
    }
  }
}

ColumnOptions::ColumnOptions(const List* options) {
  for (const DefElem* element : pg::items<DefElem>(options)) {
    const Option option(element);
    if (option.name == "compression") {
      option.require_one_of("none", "pglz");
      compressed = option.value == "pglz";
    } else if (option.name == "query_column") {
      query_column = option.value;
    } else {
      throw option.unknown("Valid options of a column are: compression, query_column.");
    }
  }
}

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_validator, validate)

}  // namespace plcuda::gstore
