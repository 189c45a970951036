// plcuda.activity.
#include "channel/fields.hpp"
#include "pg/catalog.hpp"
#include "pg/result_rows.hpp"
#include "supervisor/dispatcher_connection.hpp"

namespace plcuda::monitoring {
namespace {

using namespace channel::dispatcher;

// As in pg_stat_activity, anyone sees that there is something, and whose it is.
bool shows_details(const ActivityRecord& record) {
  return !OidIsValid(record.role) || pg::may_see_activity_of(record.role);
}

Datum show_activity(FunctionCallInfo fcinfo) {
  constexpr std::array state_names{"queued", "running", "idle", "stopping"};
  pg::ResultRows rows(fcinfo);
  const FileMapping file(
      supervisor::ask_dispatcher({.kind = Request::Kind::list}).packet.attachments[0],
      FileMapping::Access::read);
  for (channel::FieldReader records(file.bytes()); !records.at_end();) {
    const auto record = records.take_value<ActivityRecord>();
    const auto detail = [is_shown = shows_details(record)](std::optional<Datum> value) {
      return is_shown ? value : std::nullopt;
    };
    const std::optional<channel::Progress>& progress = record.progress;
    rows.add({
        pg::unless_zero(Int32GetDatum(record.worker)),
        pg::text_or_null(record.is_shared ? "shared" : "private"),
        pg::text_or_null(channel::type_of(record.device)),
        Int32GetDatum(channel::number_of(record.device)),
        ObjectIdGetDatum(record.database),
        pg::unless_zero(Int32GetDatum(record.backend)),
        pg::unless_zero(ObjectIdGetDatum(record.role)),
        // Another database's OID would be read as one of ours.
        detail(pg::unless_zero(record.database == MyDatabaseId ? ObjectIdGetDatum(record.function)
                                                               : 0)),
        detail(pg::text_or_null(state_names.at(static_cast<size_t>(record.state)))),
        detail(progress ? std::optional(Int64GetDatum(progress->done)) : std::nullopt),
        detail(progress ? std::optional(Int64GetDatum(progress->total)) : std::nullopt),
        detail(record.worker != 0 ? std::optional(UInt64GetDatum(record.device_bytes))
                                  : std::nullopt),
    });
  }
  return 0;
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_show_activity, show_activity)

}  // namespace plcuda::monitoring
