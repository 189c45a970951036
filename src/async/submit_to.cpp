// plcuda.submit_to. Values travel as parameters and come back as rows, in their types' text forms.
#include "async/calls.hpp"
#include "async/given_call.hpp"
#include "async/remote_login.hpp"
#include "base/text.hpp"
#include "pg/lists.hpp"
#include "pg/local_state.hpp"
#include "pg/memory.hpp"
#include "pg/sql.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <access/transam.h>
#include <catalog/pg_type.h>
#include <funcapi.h>
#include <mb/pg_wchar.h>
#include <utils/guc.h>
#include <utils/lsyscache.h>
#include <utils/regproc.h>
}

namespace plcuda::async {
namespace {

using channel::FieldReader;
using channel::RemoteCall;

// Reads texts as the type that plcuda.result was asked for. Its methods may raise.
struct Parser {
  explicit Parser(FunctionCallInfo fcinfo) {
    Oid type = InvalidOid;
    TupleDesc columns = nullptr;
    const TypeFuncClass kind = get_call_result_type(fcinfo, &type, &columns);
    is_row = kind == TYPEFUNC_COMPOSITE || kind == TYPEFUNC_COMPOSITE_DOMAIN;
    type_modifier = is_row && type == RECORDOID ? BlessTupleDesc(columns)->tdtypmod : -1;
    Oid function = InvalidOid;
    getTypeInputInfo(type, &function, &parameter);
    fmgr_info(function, &input);
  }

  NullableDatum parse(std::optional<std::string_view> text) {
    char* copy = nullptr;
    if (text) {
      pg_verifymbstr(text->data(), static_cast<int>(text->size()), false);
      copy = pnstrdup(text->data(), text->size());
    }
    return {InputFunctionCall(&input, copy, parameter, type_modifier), !text};
  }

  FmgrInfo input{};
  Oid parameter = InvalidOid;
  int32 type_modifier;
  bool is_row;
};

// May raise.
void store_rows(FieldReader texts, FunctionCallInfo fcinfo) {
  Parser parser(fcinfo);
  InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC | MAT_SRF_BLESS);
  const auto& set = *reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  auto* const values = static_cast<Datum*>(palloc0(set.setDesc->natts * sizeof(Datum)));
  auto* const nulls = static_cast<bool*>(palloc(set.setDesc->natts));
  MemoryContext scratch = pg::create_scratch_context();
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  while (!texts.at_end()) {
    CHECK_FOR_INTERRUPTS();
    MemoryContextReset(scratch);
    const NullableDatum row = parser.parse(texts.take_nullable());
    std::fill_n(nulls, set.setDesc->natts, row.isnull);
    if (!parser.is_row) {
      values[0] = row.value;
    } else if (!row.isnull) {
      HeapTupleData tuple{};
      tuple.t_data = DatumGetHeapTupleHeader(row.value);
      tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
      heap_deform_tuple(&tuple, set.setDesc, values, nulls);
    }
    tuplestore_putvalues(set.setResult, set.setDesc, values, nulls);
  }
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
}

class RemoteDelivery final : public Delivery {
 public:
  void check(const Outcome& outcome, FunctionCallInfo fcinfo) const override {
    if (fcinfo->flinfo->fn_retset) {
      return;
    }
    size_t rows = 0;
    for (FieldReader texts(outcome.bytes); !texts.at_end(); texts.take_nullable()) {
      ++rows;
    }
    if (rows != 1) {
      throw Error(sqlstate::cardinality_violation, "the function returned {} rows", rows)
          .hint("Use plcuda.result_rows.");
    }
  }

  Datum deliver(const Outcome& outcome, FunctionCallInfo fcinfo) const override {
    return pg::call([&] {
      if (fcinfo->flinfo->fn_retset) {
        store_rows(FieldReader(outcome.bytes), fcinfo);
        return Datum{0};
      }
      const NullableDatum value = Parser(fcinfo).parse(FieldReader(outcome.bytes).take_nullable());
      fcinfo->isnull = value.isnull;
      return value.value;
    });
  }
};

std::string quoted_name(const std::string& name) {
  std::string quoted;
  for (const String* const part :
       pg::items<String>(pg::call([&] { return pg::parse_qualified_name(name.c_str()); }))) {
    // The other server may have keywords that this one lacks.
    std::string text = pg::quote_name(part->sval);
    add_item(quoted, text.starts_with('"') ? text : fmt::format("\"{}\"", text), ".");
  }
  return quoted;
}

// May raise. An abort restores the settings.
const char* portable_text_of(const GivenCall::Argument& argument) {
  const int level = NewGUCNestLevel();
  pg::use_portable_output();
  Oid output = InvalidOid;
  bool is_varlena = false;
  getTypeOutputInfo(argument.type, &output, &is_varlena);
  const char* const text = OidOutputFunctionCall(output, argument.value.value);
  AtEOXact_GUC(true, level);
  return text;
}

RemoteCall::Argument describe(const GivenCall::Argument& argument) {
  const Oid type = pg::call([&] { return getBaseType(argument.type); });
  const bool is_same_everywhere = type < FirstGenbkiObjectId &&
                                  pg::call([type] { return get_typtype(type); }) != TYPTYPE_PSEUDO;
  RemoteCall::Argument described{is_same_everywhere ? type : InvalidOid, std::nullopt};
  if (!argument.value.isnull) {
    described.text = pg::call([&] { return portable_text_of(argument); });
  }
  return described;
}

Datum submit_to(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) {
    throw Error(sqlstate::null_value_not_allowed, "the name of a server cannot be NULL");
  }
  const GivenCall given(fcinfo, 1);
  RemoteCall call{.login = login_to(NameStr(*PG_GETARG_NAME(0))),
                  .function = given.is_signature ? given.function : quoted_name(given.function),
                  .is_signature = given.is_signature,
                  .arguments = {}};
  for (const GivenCall::Argument& argument : given.arguments) {
    call.arguments.push_back(describe(argument));
  }
  PG_RETURN_INT64(
      start_remote({given.function, call.login.server, std::make_shared<RemoteDelivery>()},
                   call.encode().bytes()));
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_submit_to, submit_to)

}  // namespace plcuda::async
