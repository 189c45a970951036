#pragma once

#include "gstore/row_id.hpp"
#include "gstore/state.hpp"

namespace plcuda::gstore {

// Goes through the live rows of a state, reading only some columns.
class RowReader {
 public:
  static constexpr uint64_t no_end = UINT64_MAX;

  RowReader(State state, std::vector<size_t> columns)
      : state_(std::move(state)), columns_(std::move(columns)), segments_(columns_.size()) {}

  // Fills a cleared slot, with NULL for the other columns. The values last until the next call.
  bool next(TupleTableSlot* slot);

  // Goes on with the rows from `begin` to before `end`, which are numbered as in an image.
  void confine(uint64_t begin, uint64_t end);

  const State& state() const { return state_; }

 private:
  bool next_chunk();

  State state_;
  std::vector<size_t> columns_;
  std::vector<Segment> segments_;
  const Chunk* chunk_ = nullptr;  // The one in `segments_`.
  size_t next_chunk_ = 0;
  uint32_t row_ = 0;
  uint32_t end_ = 0;

  // In live rows of the whole state.
  uint64_t position_ = 0;
  uint64_t next_chunk_position_ = 0;
  uint64_t limit_ = no_end;
};

// The columns in a set made by pull_varattnos(), where a whole row stands for all.
std::vector<size_t> columns_in(const Store& store, const Bitmapset* attributes);
std::vector<size_t> all_columns(const Store& store);

}  // namespace plcuda::gstore
