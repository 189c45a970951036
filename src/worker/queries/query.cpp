// Runs the steps of a query's kernel.
#include "worker/queries/query.hpp"

#include <vector>

#include "channel/keeper_protocol.hpp"
#include "plcuda/image.h"
#include "plcuda/typed/abi.h"
#include "worker/arguments.hpp"
#include "worker/images.hpp"
#include "worker/queries/kernels.hpp"
#include "worker/queries/scratch.hpp"

namespace plcuda::worker::queries {
namespace {

using channel::QueryMode;
using channel::QueryReply;
using channel::QueryRequest;
using channel::keeper::StoreArgument;
using query::Outcome;
using query::rows_in_group;
using query::Step;

constexpr uint64_t parts_for(uint64_t items, uint64_t part) { return round_up(items, part) / part; }

query::Column find_column(const std::byte* image, size_t place, uint64_t rows) {
  const auto meta =
      images::read<kern_colmeta>(image + sizeof(kern_data_store) + place * sizeof(kern_colmeta));
  if (meta.va_offset == 0) {
    return {};
  }
  const std::byte* const values = image + meta.va_offset * image::unit_bytes;
  const std::byte* const bitmap = values + round_up(rows * meta.stride, image::unit_bytes);
  return {values, meta.null_count != 0 ? reinterpret_cast<const uint8_t*>(bitmap) : nullptr};
}

class Query {
 public:
  explicit Query(Bytes argument)
      : request_(*reinterpret_cast<const QueryRequest*>(&argument[sizeof(StoreArgument)])) {
    const Bytes rest = argument.subspan(sizeof(StoreArgument) + sizeof(QueryRequest));
    const std::span keys(reinterpret_cast<const int64_t*>(rest.data()), request_.key_count);
    kernel_ = Kernel::find(request_.kernel_key, rest.last(request_.kernel_bytes));

    const auto* const image =
        static_cast<const std::byte*>(load<StoreArgument>(argument.data()).address);
    const auto rows = images::read<uint32_t>(image + offsetof(kern_data_store, nitems));
    for (uint32_t i = 0; i < request_.column_count; ++i) {
      arguments_.columns[i] = find_column(image, request_.columns[i], rows);
    }
    arguments_.parameters = request_.parameters;
    arguments_.keys = scratch::copy_of(keys);
    arguments_.results = request_.results;
    arguments_.begin = std::min(request_.begin, rows);
    arguments_.end = std::min(request_.end, rows);
  }

  void answer(ByteBuffer& reply) {
    const auto start = std::chrono::steady_clock::now();
    reply.extend(sizeof(QueryReply));
    const Outcome outcome = request_.mode == QueryMode::totals ? total(reply)
                            : request_.mode == QueryMode::rows ? select(reply)
                                                               : pack();
    new (reply.data()) QueryReply{.length_header = static_cast<uint32_t>(reply.size() << 2),
                                  .end = arguments_.end,
                                  .obstacle = outcome.obstacle,
                                  .kernel_time = std::chrono::steady_clock::now() - start};
  }

  abi::RowMask mask() {
    const Outcome outcome = pack();
    if (outcome.obstacle.exists()) {
      throw Error(channel::filter_failure, "the condition of a row filter failed on a row")
          .hint("Run it in a WHERE clause to see why.");
    }
    return {arguments_.mask, arguments_.end, outcome.accepted_rows, false};
  }

 private:
  uint64_t groups() const { return parts_for(arguments_.end - arguments_.begin, rows_in_group); }

  // It lies behind the outcome, so that one copy fetches both.
  void* start_output(size_t bytes) {
    output_bytes_ = bytes;
    arguments_.outcome =
        static_cast<Outcome*>(scratch::allocate_on_device(sizeof(Outcome) + bytes));
    gpu::clear(arguments_.outcome, sizeof(Outcome));
    return arguments_.outcome + 1;
  }

  Outcome fetch_output(ByteBuffer& target) const {
    std::byte* const start = target.extend(sizeof(Outcome) + output_bytes_);
    gpu::download(start, arguments_.outcome, sizeof(Outcome) + output_bytes_);
    const auto outcome = load<Outcome>(start);
    std::memmove(start, start + sizeof(Outcome), output_bytes_);
    target.shorten(sizeof(Outcome));
    return outcome;
  }

  void for_each(Step step, uint64_t items) {
    arguments_.step = step;
    arguments_.items = items;
    kernel_->launch(
        {static_cast<unsigned>(parts_for(items, query::most_threads)), query::most_threads},
        arguments_);
  }

  Outcome total(ByteBuffer& reply) {
    Kernel::Grid grid = kernel_->full_grid();
    grid.blocks = std::min<uint64_t>(grid.blocks, parts_for(arguments_.end, query::rows_in_tile));
    arguments_.step = Step::total;
    arguments_.partials = static_cast<query::Partial*>(
        start_output(sizeof(query::Partial) * grid.blocks * arguments_.results));
    kernel_->launch(grid, arguments_);
    return fetch_output(reply);
  }

  void judge() {
    arguments_.verdicts = scratch::allocate<query::Verdict>(groups() * rows_in_group);
    for_each(Step::judge, groups() * rows_in_group);
  }

  Outcome pack() {
    start_output(0);
    judge();
    arguments_.mask = scratch::allocate<uint32_t>(groups() * rows_in_group / 32);
    for_each(Step::pack, groups());
    ByteBuffer nothing;
    return fetch_output(nothing);
  }

  Outcome select(ByteBuffer& reply) {
    arguments_.counts = static_cast<uint16_t*>(start_output(groups() * sizeof(uint16_t)));
    judge();
    for_each(Step::count, groups());
    ByteBuffer counts;
    fetch_output(counts);

    std::vector<query::Group> listed;
    uint32_t selected = 0;
    for (uint32_t group = 0; group < groups(); ++group) {
      if (selected >= request_.most_rows) {
        arguments_.end = arguments_.begin + group * rows_in_group;
      } else if (const auto count = load<uint16_t>(counts.data() + group * sizeof(uint16_t))) {
        listed.push_back({group, std::exchange(selected, selected + count)});
      }
    }
    if (selected == 0) {
      return {};
    }
    arguments_.groups = scratch::copy_of<query::Group>(listed);
    arguments_.selected = static_cast<query::Word*>(start_output(
        selected * (sizeof(query::SelectedRow) + arguments_.results * sizeof(query::Word))));
    for_each(Step::list, listed.size());
    for_each(Step::produce, selected);
    return fetch_output(reply);
  }

  const QueryRequest& request_;
  std::shared_ptr<Kernel> kernel_;
  query::Arguments arguments_{};
  size_t output_bytes_ = 0;
};

}  // namespace

void answer(abi::Call* call) {
  Query(argument_bytes(0)).answer(scratch::reply());
  call->result = abi::to_word(scratch::reply().data());
}

}  // namespace plcuda::worker::queries

void plcuda_gpu_row_mask(plcuda::abi::RowMask* mask, int argument) {
  using namespace plcuda::worker;
  const plcuda::Bytes bytes = argument_bytes(argument);
  if (plcuda_argument_is_null(argument)) {
    *mask = {.is_null = bytes.empty()};  // Or else its store has no rows.
  } else {
    *mask = queries::Query(bytes).mask();
  }
}
