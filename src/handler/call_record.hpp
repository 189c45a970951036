#pragma once

#include "channel/statistics.hpp"
#include "pg/postgres.hpp"
#include "supervisor/dispatcher_connection.hpp"

namespace plcuda::handler {

// Counts a call in plcuda.stat_functions when it goes: as an error, unless told otherwise.
class CallRecord {
 public:
  // A DO block has no OID, and is not counted.
  explicit CallRecord(Oid function) : function_(function) {}
  CallRecord(const CallRecord&) = delete;
  CallRecord& operator=(const CallRecord&) = delete;

  ~CallRecord() {
    if (channel::Board* const board = supervisor::known_board();
        board != nullptr && OidIsValid(function_)) {
      board->statistics.record(MyDatabaseId, function_, times, has_failed_);
    }
  }

  void succeed() { has_failed_ = false; }
  void leave_to_agent() { function_ = InvalidOid; }

  channel::CallTimes times;

 private:
  Oid function_;
  bool has_failed_ = true;
};

}  // namespace plcuda::handler
