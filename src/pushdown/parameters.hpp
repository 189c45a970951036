#pragma once

#include "plcuda/query/abi.h"
#include "pushdown/inputs.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace plcuda::pushdown {

// The values of a shape's parameters, as its kernel takes them.
class ParameterValues {
 public:
  // Constants need no context.
  ParameterValues(std::vector<Parameter> parameters, ExprContext* context)
      : parameters_(std::move(parameters)), context_(context), compiled_(parameters_.size()) {}

  // Computes those that are at hand, and leaves the others pending.
  void reset();
  bool is_pending(size_t index) const;
  void compute(size_t index);

  const query::Parameters& words() const { return words_; }
  const std::vector<int64_t>& keys() const { return keys_; }

 private:
  bool has_value(const Node* expression) const;
  NullableDatum evaluate(size_t index);
  query::List add_list(Datum array, Scalar element);

  std::vector<Parameter> parameters_;
  ExprContext* context_;
  std::vector<ExprState*> compiled_;
  query::Parameters words_{};
  std::vector<int64_t> keys_;
};

}  // namespace plcuda::pushdown
