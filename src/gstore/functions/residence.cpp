// Moving images in and out, and lending them to other processes.
#include <list>

#include "base/files.hpp"
#include "gstore/images/housekeeping.hpp"
#include "gstore/images/image_rows.hpp"
#include "gstore/images/loading.hpp"
#include "gstore/privileges.hpp"
#include "gstore/row_reader.hpp"
#include "pg/text_arrays.hpp"
#include "pg/values.hpp"
#include "settings/device.hpp"

namespace plcuda::gstore {
namespace {

using channel::keeper::ImageHandle;

// Each lives as long as its connection to the keeper, which closes when this process ends.
struct Export {
  ImageHandle handle;
  std::unique_ptr<KeeperConnection> connection;
};
std::list<Export> exports;

// A client gets the handle as a bytea, without its length header.
Bytes for_client(const ImageHandle& handle) { return bytes_of(handle).subspan(VARHDRSZ); }

Datum prewarm(FunctionCallInfo fcinfo) {
  require_ownership(PG_GETARG_OID(0));
  PG_RETURN_INT64(prewarm_image(PG_GETARG_OID(0)));
}

Datum evict(FunctionCallInfo fcinfo) {
  require_ownership(PG_GETARG_OID(0));
  PG_RETURN_INT32(evict_images(PG_GETARG_OID(0)));
}

// Those that the second argument names, if the caller may read them.
std::vector<size_t> chosen_columns(const Store& store, FunctionCallInfo fcinfo) {
  std::vector<size_t> columns;
  if (PG_NARGS() == 1 || PG_ARGISNULL(1)) {
    columns = all_columns(store);
  } else {
    for (const std::optional<std::string>& name : pg::texts_of(PG_GETARG_DATUM(1))) {
      columns.push_back(store.find_column(pg::require_name(name)));
    }
  }
  require_select(store, columns);
  return columns;
}

Datum export_columns(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) {
    PG_RETURN_NULL();
  }
  const std::shared_ptr<const Store> store = Store::open(PG_GETARG_OID(0), AccessShareLock);
  const std::vector<size_t> columns = chosen_columns(*store, fcinfo);
  const State state = State::as_of(store, snapshot_of_caller());
  Export made{};
  made.connection = with_keeper(
      [&](KeeperConnection& keeper) { made.handle = export_image(keeper, state, columns); });
  const Datum result = pg::make_varlena(for_client(made.handle));
  exports.push_back(std::move(made));
  return result;
}

Datum release(FunctionCallInfo fcinfo) {
  const std::string given = pg::string_of(PG_GETARG_DATUM(0));
  const auto found = std::find_if(exports.begin(), exports.end(), [&](const Export& held) {
    return std::ranges::equal(for_client(held.handle), bytes_at(given.data(), given.size()));
  });
  if (found == exports.end()) {
    throw Error(sqlstate::undefined_object, "this connection holds no export with that handle");
  }
  exports.erase(found);
  PG_RETURN_VOID();
}

// On another host a handle would mean nothing, or some other process's memory.
Datum name_export_host(FunctionCallInfo fcinfo) {
  if (settings::chosen_device_type() == compiler::DeviceType::cpu) {
    PG_RETURN_NULL();
  }
  std::string boot_id = try_read_file("/proc/sys/kernel/random/boot_id").value_or("");
  std::erase(boot_id, '\n');
  return pg::make_varlena(bytes_at(boot_id.data(), boot_id.size()));
}

Datum read_image(FunctionCallInfo fcinfo) {
  ImageRows rows(fcinfo);
  if (!PG_ARGISNULL(0)) {
    const std::shared_ptr<const Store> store = Store::open(PG_GETARG_OID(0), AccessShareLock);
    const std::vector<size_t> columns = chosen_columns(*store, fcinfo);
    write_image(State::as_of(store, snapshot_of_caller()), columns, rows);
    rows.flush();
  }
  return 0;
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_prewarm, prewarm)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_evict, evict)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_export, export_columns)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_release, release)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_export_host, name_export_host)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_read_image, read_image)

}  // namespace plcuda::gstore
