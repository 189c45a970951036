#pragma once

#include <deque>

#include "channel/board.hpp"

namespace plcuda::dispatcher {

// Gives out the board's leases, and their numbers.
class LeaseBook {
 public:
  explicit LeaseBook(channel::Board& board) : board_(board) {
    for (uint32_t index = 0; index < channel::Board::most_leases; ++index) {
      unused_.push_back(index);
    }
  }

  // The one that has been free for longest, since a dead worker's caller may still write to its
  // own.
  uint32_t take() {
    if (unused_.empty()) {
      throw Error(sqlstate::insufficient_resources, "too many PL/CUDA workers");
    }
    const uint32_t index = unused_.front();
    unused_.pop_front();
    return index;
  }

  void give_back(uint32_t index) { unused_.push_back(index); }
  channel::Lease& at(uint32_t index) { return board_.leases.at(index); }
  uint64_t next_number() { return ++last_number_; }

 private:
  channel::Board& board_;
  std::deque<uint32_t> unused_;
  uint64_t last_number_ = 0;
};

}  // namespace plcuda::dispatcher
