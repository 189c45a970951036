// What the matrix aggregates share: states that live in the aggregate's memory context.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <new>

#include "matrix/pg_array.hpp"

namespace plcuda::matrix {

// Allocates from a memory context, whose reset then takes the place of destructors.
class ContextArena final : public std::pmr::memory_resource {
 public:
  explicit ContextArena(MemoryContext context) : context_(context) {}

 private:
  void* do_allocate(size_t bytes, size_t alignment) override;
  void do_deallocate(void* memory, size_t bytes, size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  MemoryContext context_;
};

// The start of every state. CREATE AGGREGATE pairs any functions that agree on the type `internal`,
// so each kind of state has a tag, which is checked before the rest is trusted.
struct AggregateState {
  AggregateState(uint64_t tag, MemoryContext context, const ElementType& type)
      : tag(tag), type(type), arena(context) {}

  // Throws unless the calling aggregate is declared to return arrays of our type.
  void check_result_type(FunctionCallInfo fcinfo) const;

  uint64_t tag;
  const ElementType& type;
  ContextArena arena;
};

// Throws unless an aggregate or a window made the call.
MemoryContext aggregate_context(FunctionCallInfo fcinfo);

// The element type that the array after the state is declared with, which holds for every row.
const ElementType& input_element_type(FunctionCallInfo fcinfo);

[[noreturn]] void throw_foreign_state();

// The state in the first argument, or null before the first row.
template <class State>
State* existing_state(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) {
    return nullptr;
  }
  auto* state = reinterpret_cast<AggregateState*>(PG_GETARG_POINTER(0));
  if (state == nullptr || state->tag != State::own_tag) [[unlikely]] {
    throw_foreign_state();
  }
  return static_cast<State*>(state);
}

template <class State, class... Args>
State* new_state(MemoryContext context, const Args&... args) {
  return new (ContextArena(context).allocate(sizeof(State), alignof(State)))
      State(context, args...);
}

// The matrix that a state's RowStack or BlockList holds. The state is left as it is, because a
// window goes on adding to it and equal aggregate calls share it.
template <class Contents>
Datum final_matrix(FunctionCallInfo fcinfo, const AggregateState& state, const Contents& contents) {
  state.check_result_type(fcinfo);
  const NewMatrix result = new_matrix(state.type, contents.shape());
  contents.copy_to(result.values, allow_cancel);
  return result.array;
}

}  // namespace plcuda::matrix
