#pragma once

#include "channel/statistics.hpp"
#include "language/procedure.hpp"

namespace plcuda::handler {

// Runs the program in a worker, and returns what the SQL function is to return.
Datum invoke(const language::Procedure& procedure, const language::ReadyProgram& program,
             FunctionCallInfo fcinfo, channel::CallTimes& times);

// Leaves that to the agent, and returns the ID of the asynchronous call.
int64 invoke_later(const language::Procedure& procedure, const language::ReadyProgram& program,
                   FunctionCallInfo fcinfo, channel::CallTimes& times, Oid submitter);

}  // namespace plcuda::handler
