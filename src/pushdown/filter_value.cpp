#include "pushdown/filter_value.hpp"

#include "gstore/privileges.hpp"
#include "gstore/row_reader.hpp"
#include "pg/values.hpp"

extern "C" {
#include <executor/executor.h>
#include <optimizer/optimizer.h>
#include <utils/builtins.h>
#include <utils/ruleutils.h>
}

namespace plcuda::pushdown {
namespace {

// The condition follows it, as nodeToString() writes it.
struct Header {
  uint32_t server_version;
  Oid store;
  uint64_t layout;
};

constexpr uint32_t server_version = PG_VERSION_NUM / 10000;

Datum input(FunctionCallInfo /*fcinfo*/) {
  throw Error(sqlstate::feature_not_supported, "cannot accept a value of type plcuda.row_filter")
      .hint("Make one with plcuda.gstore_where().");
}

Datum output(FunctionCallInfo fcinfo) {
  const FilterValue filter = FilterValue::decode(PG_GETARG_DATUM(0));
  return CStringGetDatum(pg::call([&] {
    return psprintf("%s WHERE %s", quote_identifier(filter.store->name.c_str()),
                    condition_text(filter.condition, *filter.store));
  }));
}

}  // namespace

FilterValue FilterValue::decode(Datum value) {
  const std::string bytes = pg::string_of(value);
  const auto header = load<Header>(reinterpret_cast<const std::byte*>(bytes.data()));
  std::shared_ptr<const gstore::Store> store = gstore::Store::open(header.store, AccessShareLock);
  if (header.server_version != server_version || header.layout != store->layout_hash) {
    throw Error(sqlstate::object_not_in_prerequisite_state,
                "table \"{}\" has been altered since the row filter was made", store->name)
        .hint("Call plcuda.gstore_where() again.");
  }
  return {std::move(store),
          pg::call([&] { return pg::node(stringToNode(bytes.c_str() + sizeof header)); })};
}

Datum FilterValue::encode() const {
  const std::string_view tree = pg::call([this] { return nodeToString(condition); });
  ByteBuffer bytes;
  bytes.append(bytes_of(Header{server_version, store->id, store->layout_hash}));
  bytes.append(std::as_bytes(std::span(tree)));
  return pg::make_varlena(bytes.bytes());
}

void FilterValue::require_privileges() const {
  gstore::require_select(*store, gstore::columns_in(*store, pg::call([this] {
    Bitmapset* attributes = nullptr;
    pull_varattnos(condition, table, &attributes);
    return attributes;
  })));
  // This is where the executor checks EXECUTE.
  pg::call([this] { ExecInitExpr(&pg::as<Expr>(condition), nullptr); });
}

char* condition_text(const Node* condition, const gstore::Store& store) {
  return deparse_expression(pg::node(condition), deparse_context_for(store.name.c_str(), store.id),
                            false, false);
}

PLCUDA_EXPORT_FUNCTION(plcuda_row_filter_in, input)
PLCUDA_EXPORT_FUNCTION(plcuda_row_filter_out, output)

}  // namespace plcuda::pushdown
