// A shape with its kernel and its parameters, on the way to a worker.
#pragma once

#include "channel/argument_writer.hpp"
#include "gstore/images/call_stores.hpp"
#include "pushdown/kernels.hpp"
#include "pushdown/parameters.hpp"

namespace plcuda::pushdown {

// As in a QueryRequest.
struct Window {
  uint32_t begin = 0;
  uint32_t end = UINT32_MAX;
  uint32_t most_rows = 0;
};

struct Answer {
  // Partials, or selected rows.
  Bytes items() const { return reply.bytes().subspan(sizeof(channel::QueryReply)); }
  channel::QueryReply head() const { return load<channel::QueryReply>(reply.data()); }

  ByteBuffer reply;
};

// The worker's memory is open to a row function's mistakes.
Error invalid_answer();

class Query {
 public:
  struct Times {
    std::chrono::nanoseconds compile;
    std::chrono::nanoseconds load;  // All the time with the worker that is not the kernel's.
    std::chrono::nanoseconds kernel;
  };

  Query(Shape shape, Oid store, ExprContext* context)
      : shape_(std::move(shape)), store_(store), parameters_(shape_.inputs().parameters, context) {}

  const Shape& shape() const { return shape_; }
  const Times& times() const { return times_; }
  ParameterValues& parameters() { return parameters_; }

  // For the rest, `stores` has the store, and has been placed.

  // As an argument of a function, which gets the mask.
  void compile(const gstore::CallStores& stores);
  void write(channel::ArgumentWriter& writer, const gstore::CallStores& stores,
             Window window) const;

  // On its own, for a store that has rows.
  Answer run(gstore::CallStores& stores, Window window);

 private:
  Shape shape_;
  Oid store_;
  ParameterValues parameters_;
  std::shared_ptr<const Kernel> kernel_;
  int loads_ = 0;
  Times times_{};
};

}  // namespace plcuda::pushdown
