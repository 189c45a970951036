// The gstore_fdw_* functions, and the functions behind the two views.
#include <algorithm>

#include "gstore/images/housekeeping.hpp"
#include "gstore/images/loading.hpp"
#include "gstore/privileges.hpp"
#include "pg/result_rows.hpp"

extern "C" {
#include <utils/builtins.h>
#include <utils/timestamp.h>
}

namespace plcuda::gstore {
namespace {

namespace keeper = channel::keeper;

std::shared_ptr<const Store> open_to_count(FunctionCallInfo fcinfo) {
  std::shared_ptr<const Store> store = Store::open(PG_GETARG_OID(0), AccessShareLock);
  require_select_on_some_column(*store);
  return store;
}

Datum count_rows(FunctionCallInfo fcinfo) {
  PG_RETURN_INT64(totals_as_of(open_to_count(fcinfo)->location(), snapshot_of_caller()).live_rows);
}

Datum count_columns(FunctionCallInfo fcinfo) {
  PG_RETURN_INT64(Store::open(PG_GETARG_OID(0), AccessShareLock)->columns.size());
}

Datum measure_image(FunctionCallInfo fcinfo) {
  PG_RETURN_INT64(image_bytes(State::as_of(open_to_count(fcinfo), snapshot_of_caller())));
}

Datum name_format(FunctionCallInfo fcinfo) {
  require_store(PG_GETARG_OID(0));
  return pg::call([] { return CStringGetTextDatum("pgstrom"); });
}

Datum show_stores(FunctionCallInfo fcinfo) {
  pg::ResultRows rows(fcinfo);
  const Inventory inventory = take_inventory();
  for (const auto& [location, resident] : list_stores()) {
    const Oid id = location.store;
    if (!is_visible(id)) {
      continue;
    }
    const auto found = std::find_if(inventory.stores.begin(), inventory.stores.end(),
                                    [id](const auto& record) { return record.table == id; });
    const keeper::StoreRecord use =
        found != inventory.stores.end() ? *found : keeper::StoreRecord{};
    if (!is_readable(location)) {
      rows.add({id, {}, {}, {}, use.loads, use.evictions, {}});
      continue;
    }
    const storage::Totals totals = totals_as_of(location, snapshot_of_caller());
    const std::optional<storage::Version> version =
        storage::read_version(location, snapshot_of_caller());
    rows.add({id, totals.live_rows, totals.dead_rows, totals.bytes, use.loads, use.evictions,
              version ? version->refreshed_at : std::nullopt});
  }
  return 0;
}

Datum show_images(FunctionCallInfo fcinfo) {
  pg::ResultRows rows(fcinfo);
  const Inventory inventory = take_inventory();
  const TimestampTz now = GetCurrentTimestamp();
  for (const keeper::ImageRecord& image : inventory.images) {
    // The export of a dropped store still takes memory.
    if (is_visible(image.table) || pg::call(superuser)) {
      rows.add({image.table, pg::text_or_null(channel::type_of(image.device)),
                channel::number_of(image.device), image.rows, image.bytes, image.references,
                now - image.idle_time.count(), image.exported});
    }
  }
  return 0;
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_nitems, count_rows)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_nattrs, count_columns)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_rawsize, measure_image)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_format, name_format)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_show_stores, show_stores)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_show_images, show_images)

}  // namespace plcuda::gstore
