// A pooler sends DISCARD ALL before it gives the connection to another client.
#include "async/hooks.hpp"

#include "async/calls.hpp"
#include "pg/guard.hpp"

extern "C" {
#include <tcop/utility.h>
}

namespace plcuda::async {
namespace {

ProcessUtility_hook_type next_process_utility = nullptr;

void process_utility(PlannedStmt* statement, const char* text, bool is_read_only,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  Node* const command = statement->utilityStmt;
  const bool discards_all =
      IsA(command, DiscardStmt) && castNode(DiscardStmt, command)->target == DISCARD_ALL;
  (next_process_utility != nullptr ? next_process_utility : standard_ProcessUtility)(
      statement, text, is_read_only, context, parameters, environment, receiver, completion);
  if (discards_all) {
    pg::boundary(discard_all);
  }
}

}  // namespace

void install_hooks() { next_process_utility = std::exchange(ProcessUtility_hook, process_utility); }

}  // namespace plcuda::async
