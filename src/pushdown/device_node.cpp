#include "pushdown/device_node.hpp"

#include "pg/messages.hpp"
#include "settings/settings.hpp"

extern "C" {
#include <nodes/makefuncs.h>
#include <utils/ruleutils.h>
}

namespace plcuda::pushdown {
namespace {

void explain_time(const char* label, std::chrono::nanoseconds time, ExplainState* output) {
  ExplainPropertyFloat(label, "ms", std::chrono::duration<double, std::milli>(time).count(), 3,
                       output);
}

char* deparse(const void* expression, const Plan* plan, const ExplainState* output) {
  List* const context = set_deparse_context_plan(output->deparse_cxt, const_cast<Plan*>(plan), NIL);
  return deparse_expression(pg::node(expression), context, output->verbose, false);
}

}  // namespace

void DeviceNode::next(TupleTableSlot* slot) {
  if (!is_started_) {
    if (!standby_.scan().snapshot()) {
      return;
    }
    if (!std::exchange(is_prepared_, true)) {
      prepare();
    }
    if (shape() != nullptr) {
      parameters().reset();
    }
    start();
    is_started_ = true;
  }
  fetch(slot);
}

// The plan may be older than the settings, and than the store's present size.
void DeviceNode::prepare() {
  stores_.add(standby_.scan().store(), standby_.scan().snapshot());
  if (!settings::is_pushdown_enabled() || !settings::is_enabled()) {
    reason_ = settings::is_enabled() ? "plcuda.enable_pushdown is off" : "plcuda.enabled is off";
  } else if (stores_.find(store().id).rows < std::max<int64_t>(settings::pushdown_min_rows(), 1)) {
    reason_ = "the table is small";
  } else if (std::optional<Shape> made = make_shape()) {
    query_.emplace(std::move(*made), store().id, node_->ss.ps.ps_ExprContext);
  } else {
    reason_ = "a function has changed";
  }
}

bool DeviceNode::ask_device(Window window, const std::function<void(Answer)>& take) {
  if (shape() == nullptr) {
    return false;
  }
  try {
    stores_.place();
    take(query_->run(stores_, window));
    return true;
  } catch (const Error& error) {
    give_up(error);
    return false;
  }
}

void DeviceNode::give_up(const Error& error) {
  reason_ = pg::escape_invalid(error.message());
  const bool does_not_fit =
      error.state() == sqlstate::out_of_memory || error.state() == sqlstate::program_limit_exceeded;
  if (!does_not_fit) {
    pg::report(WARNING,
               Error(sqlstate::warning, "query on table \"{}\" runs without the device: {}",
                     store().name, error.message())
                   .detail("{}", error.detail())
                   .hint("{}", error.hint()));
  }
}

void DeviceNode::explain(ExplainState* output) const {
  explain_work(output);
  if (!reason_.empty()) {
    ExplainPropertyText("Answered in PostgreSQL", reason_.c_str(), output);
  }
  if (output->analyze && output->timing && query_) {
    explain_time("Compile Time", query_->times().compile, output);
    explain_time("Load Time", query_->times().load, output);
    explain_time("Kernel Time", query_->times().kernel, output);
  }
}

void DeviceNode::explain_targets(const char* label, ExplainState* output) const {
  const Plan* const plan = standby_.plan();
  const List* const targets = plan->targetlist;
  List* texts = NIL;
  for (int i = 0; i < list_length(targets); ++i) {
    texts = lappend(texts, deparse(pg::as<TargetEntry>(list_nth(targets, i)).expr, plan, output));
  }
  if (texts != NIL) {
    ExplainPropertyList(label, texts, output);
  }
}

void DeviceNode::explain_conditions(List* conditions, ExplainState* output) const {
  if (conditions != NIL) {
    ExplainPropertyText("Pushed Filter",
                        deparse(make_ands_explicit(conditions), &standby_.scan_plan(), output),
                        output);
  }
}

}  // namespace plcuda::pushdown
