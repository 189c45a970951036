#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace plcuda::gstore {

// Some of the rows of one chunk. It takes no memory while it is empty.
class RowSet {
 public:
  explicit RowSet(uint32_t rows = 0) : rows_(rows) {}

  static RowSet decode(Bytes bytes, uint32_t rows);
  // A bitmap, or a list of 16-bit numbers if that is shorter.
  ByteBuffer encode() const;

  uint32_t rows() const { return rows_; }
  uint32_t count() const { return count_; }
  bool empty() const { return count_ == 0; }

  bool contains(uint32_t row) const {
    return count_ != 0 && (words_[row / 64] >> row % 64 & 1) != 0;
  }
  bool includes(const RowSet& other) const;
  bool operator==(const RowSet& other) const { return count_ == other.count_ && includes(other); }

  void add(uint32_t row);
  void add(const RowSet& other);

  // Calls visit(begin, end) for each run of rows that are not in the set.
  template <class Visit>
  void for_each_gap(Visit visit) const {
    for (uint32_t begin = next(0, false); begin < rows_;) {
      const uint32_t end = next(begin, true);
      visit(begin, end);
      begin = next(end, false);
    }
  }

 private:
  // The first row from `from` on that is a member, or is not; else rows().
  uint32_t next(uint32_t from, bool member) const;
  size_t word_count() const { return (rows_ + 63) / 64; }
  size_t bitmap_bytes() const { return word_count() * sizeof(uint64_t); }

  uint32_t rows_;
  uint32_t count_ = 0;
  std::vector<uint64_t> words_;
};

}  // namespace plcuda::gstore
