#include "gstore/format/row_set.hpp"

#include <algorithm>

#include "gstore/format/checks.hpp"

namespace plcuda::gstore {

RowSet RowSet::decode(Bytes bytes, uint32_t rows) {
  constexpr const char* beyond_the_chunk = "A dead row lies outside its chunk.";
  RowSet set(rows);
  if (bytes.size() != set.bitmap_bytes()) {
    for (ByteReader list(bytes); !list.rest().empty();) {
      const auto row = list.take<uint16_t>();
      require_intact(row < rows, beyond_the_chunk);
      set.add(row);
    }
    return set;
  }
  for (ByteReader bitmap(bytes); !bitmap.rest().empty();) {
    set.count_ += std::popcount(set.words_.emplace_back(bitmap.take<uint64_t>()));
  }
  require_intact(rows % 64 == 0 || set.words_.back() >> rows % 64 == 0, beyond_the_chunk);
  return set;
}

ByteBuffer RowSet::encode() const {
  ByteBuffer bytes;
  if (count_ * sizeof(uint16_t) >= bitmap_bytes()) {
    bytes.append(std::as_bytes(std::span(words_)));
    return bytes;
  }
  for (uint32_t row = next(0, true); row < rows_; row = next(row + 1, true)) {
    bytes.append(bytes_of(static_cast<uint16_t>(row)));
  }
  return bytes;
}

bool RowSet::includes(const RowSet& other) const {
  return other.empty() ||
         (count_ >= other.count_ && rows_ == other.rows_ &&
          std::equal(words_.begin(), words_.end(), other.words_.begin(),
                     [](uint64_t ours, uint64_t theirs) { return (theirs & ~ours) == 0; }));
}

void RowSet::add(uint32_t row) {
  if (!contains(row)) {
    words_.resize(word_count());
    words_[row / 64] |= uint64_t{1} << row % 64;
    ++count_;
  }
}

void RowSet::add(const RowSet& other) {
  require_intact(other.rows_ == rows_, "Two records differ on the length of a chunk.");
  words_.resize(std::max(words_.size(), other.words_.size()));
  for (size_t i = 0; i < other.words_.size(); ++i) {
    count_ += std::popcount(other.words_[i] & ~words_[i]);
    words_[i] |= other.words_[i];
  }
}

uint32_t RowSet::next(uint32_t from, bool member) const {
  if (count_ == 0) {
    return member ? rows_ : from;
  }
  for (uint32_t row = from; row < rows_; row += 64 - row % 64) {
    const uint64_t word = (member ? words_[row / 64] : ~words_[row / 64]) >> row % 64;
    if (word != 0) {
      return std::min<uint32_t>(rows_, row + std::countr_zero(word));
    }
  }
  return rows_;
}

}  // namespace plcuda::gstore
