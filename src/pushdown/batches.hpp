// The rows that the device selects, a window of the store at a time.
#pragma once

#include "pushdown/query.hpp"

namespace plcuda::pushdown {

class Batches {
 public:
  explicit Batches(uint64_t rows_in_store = 0, uint32_t results = 0, uint64_t begin = 0);

  // Null once the batch is used up. The row's results follow it.
  const query::SelectedRow* next_row();

  // The first row that no batch has covered.
  uint32_t position() const { return window_.begin; }
  bool are_all_taken() const { return window_.begin == rows_in_store_; }

  Window next_window() const { return window_; }
  void take(Answer answer);

 private:
  const query::SelectedRow& row_at(size_t offset) const;
  void check_answer() const;
  void plan_window(uint64_t begin, uint64_t size, uint64_t most_rows);

  uint64_t rows_in_store_;
  size_t row_bytes_;
  Window window_;
  Answer answer_;
  size_t offset_ = 0;
  size_t size_ = 0;
};

}  // namespace plcuda::pushdown
