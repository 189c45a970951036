#include "gstore/row_reader.hpp"

#include "gstore/datums.hpp"

extern "C" {
#include <access/sysattr.h>
}

namespace plcuda::gstore {

bool RowReader::next(TupleTableSlot* slot) {
  if (position_ == limit_) {
    return false;
  }
  for (; row_ == end_ || chunk_->dead.contains(row_); ++row_) {
    if (row_ == end_) {
      return next_chunk() && next(slot);
    }
  }
  const std::vector<Column>& definitions = state_.reader().store().columns;
  if (columns_.size() != definitions.size()) {
    std::memset(slot->tts_isnull, true, definitions.size());
  }
  for (size_t i = 0; i < columns_.size(); ++i) {
    const size_t column = columns_[i];
    const bool is_null = segments_[i].is_null(row_);
    slot->tts_isnull[column] = is_null;
    slot->tts_values[column] =
        is_null ? 0 : datum_at(segments_[i], row_, definitions[column].by_value);
  }
  ExecStoreVirtualTuple(slot);
  RowId{next_chunk_ - 1, row_++}.store_in(slot->tts_tid);
  ++position_;
  return true;
}

bool RowReader::next_chunk() {
  if (next_chunk_ == state_.chunks().size()) {
    return false;
  }
  const Chunk& chunk = state_.chunks()[next_chunk_++];
  // A small store on the inner side of a join is read once.
  if (std::exchange(chunk_, &chunk) != &chunk) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      state_.reader().read(chunk, columns_[i], Segment::Part::whole, segments_[i]);
    }
  }
  row_ = 0;
  end_ = chunk.header.rows();
  position_ = std::exchange(next_chunk_position_, next_chunk_position_ + chunk.live_rows());
  return true;
}

void RowReader::confine(uint64_t begin, uint64_t end) {
  limit_ = end;
  if (begin < position_) {
    next_chunk_ = next_chunk_position_ = 0;
  }
  if (begin >= next_chunk_position_) {
    const std::vector<Chunk>& chunks = state_.chunks();
    while (next_chunk_ < chunks.size() &&
           begin - next_chunk_position_ >= chunks[next_chunk_].live_rows()) {
      next_chunk_position_ += chunks[next_chunk_++].live_rows();
    }
    if (!next_chunk()) {
      row_ = end_;
      position_ = begin;
      return;
    }
  }
  if (chunk_->dead.empty()) {
    row_ += begin - std::exchange(position_, begin);
  }
  while (position_ < begin) {
    position_ += chunk_->dead.contains(row_++) ? 0 : 1;
  }
}

std::vector<size_t> all_columns(const Store& store) {
  std::vector<size_t> columns;
  for (size_t i = 0; i < store.columns.size(); ++i) {
    if (!store.columns[i].is_dropped()) {
      columns.push_back(i);
    }
  }
  return columns;
}

std::vector<size_t> columns_in(const Store& store, const Bitmapset* attributes) {
  const auto has = [attributes](size_t attribute) {
    return bms_is_member(static_cast<int>(attribute) - FirstLowInvalidHeapAttributeNumber,
                         attributes);
  };
  std::vector<size_t> columns = all_columns(store);
  std::erase_if(columns,
                [&](size_t column) { return !has(InvalidAttrNumber) && !has(column + 1); });
  return columns;
}

}  // namespace plcuda::gstore
