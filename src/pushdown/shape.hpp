// All that a query asks of one kernel, apart from the values of its parameters.
#pragma once

#include "channel/query_protocol.hpp"
#include "pushdown/aggregate.hpp"
#include "pushdown/translator.hpp"

namespace plcuda::pushdown {

class Shape {
 public:
  // `below` is as for translate().
  explicit Shape(channel::QueryMode mode, const List* below = NIL) : mode_(mode), below_(below) {}

  // Each is false if a kernel cannot do that too, and then only changes refused_part().
  bool add_condition(const void* expression);
  bool add_output(const void* expression);
  bool add_aggregate(const Aggref& call);
  const Node* refused_part() const { return refused_part_; }

  channel::QueryMode mode() const { return mode_; }
  const Inputs& inputs() const { return inputs_; }
  const std::vector<Aggregate>& aggregates() const { return aggregates_; }
  uint32_t results() const { return results_; }  // Outputs, or aggregates.
  bool only_counts_rows() const {
    return mode_ == channel::QueryMode::totals && inputs_.operations == 0;
  }

  // Equal for shapes of equal source, and quicker to make.
  std::string identity() const;
  std::string source() const;

 private:
  template <class Add>
  bool attempt(Add add);
  Code code_of(const void* expression) { return translate(pg::node(expression), below_, inputs_); }
  std::string definition() const;
  std::string work_on_accepted_row() const;

  channel::QueryMode mode_;
  const List* below_;
  Inputs inputs_;
  std::string conditions_;
  std::string statements_;  // One for each result.
  std::vector<Aggregate> aggregates_;
  uint32_t results_ = 0;
  const Node* refused_part_ = nullptr;
};

}  // namespace plcuda::pushdown
