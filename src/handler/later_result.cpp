#include "handler/later_result.hpp"

#include "base/text.hpp"
#include "handler/call_result.hpp"

extern "C" {
#include <catalog/pg_type.h>
#include <funcapi.h>
}

namespace plcuda::handler {
namespace {

using namespace language;

class LaterResult final : public async::Delivery {
 public:
  LaterResult(Signature signature, MatrixOrder order)
      : signature_(std::move(signature)), order_(order) {}

  void check(const async::Outcome& /*outcome*/, FunctionCallInfo fcinfo) const override {
    if (signature_.interface.returns_set && !fcinfo->flinfo->fn_retset) {
      throw Error(sqlstate::wrong_object_type, "the function returns a set")
          .hint("Use plcuda.result_rows.");
    }
    Oid wanted = InvalidOid;
    TupleDesc columns = nullptr;
    const TypeFuncClass kind =
        pg::call([&] { return get_call_result_type(fcinfo, &wanted, &columns); });
    if (!fits(kind, wanted, columns)) {
      std::string types;
      for (const ResultType& output : signature_.outputs) {
        add_item(types, pg::type_name(output.value.declared));
      }
      throw Error(sqlstate::datatype_mismatch, "the result of the call is not of type {}",
                  pg::type_name(wanted))
          .detail("The function returns {}.", signature_.interface.returns_record
                                                  ? fmt::format("a record of ({})", types)
                                                  : types);
    }
  }

  Datum deliver(const async::Outcome& outcome, FunctionCallInfo fcinfo) const override {
    if (signature_.outputs.empty()) {
      PG_RETURN_NULL();
    }
    for (const ResultType& output : signature_.outputs) {
      if (!pg::call([&] {
            return SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(output.value.declared));
          })) {
        throw Error(sqlstate::undefined_object, "the type of the result has been dropped");
      }
    }
    CallResult result(signature_, order_);
    if (outcome.has_value && outcome.bytes.empty()) {
      result.take(outcome.word);
    } else if (outcome.has_value) {
      result.take(outcome.bytes);
    }
    return result.deliver(fcinfo, CallResult::Sets::whole);
  }

 private:
  bool fits(TypeFuncClass kind, Oid wanted, TupleDesc columns) const {
    const std::vector<ResultType>& outputs = signature_.outputs;
    if (!signature_.interface.returns_record) {
      return outputs.empty() || wanted == outputs[0].value.declared ||
             wanted == outputs[0].value.base;
    }
    if (kind != TYPEFUNC_COMPOSITE) {
      return kind == TYPEFUNC_RECORD;
    }
    auto output = outputs.begin();
    for (int i = 0; i < columns->natts; ++i) {
      const FormData_pg_attribute& column = *TupleDescAttr(columns, i);
      if (!column.attisdropped &&
          (output == outputs.end() || (output++)->value.declared != column.atttypid)) {
        return false;
      }
    }
    return output == outputs.end();
  }

  Signature signature_;
  MatrixOrder order_;
};

}  // namespace

async::Description describe_later_call(const Procedure& procedure, MatrixOrder order,
                                       Oid submitter) {
  return {.function = pg::function_signature(procedure.oid),
          .server = {},
          .delivery = std::make_shared<LaterResult>(procedure.signature, order),
          .role = submitter};
}

}  // namespace plcuda::handler
