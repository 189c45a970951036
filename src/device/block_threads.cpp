#include "device/block_threads.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

namespace plcuda::device {
namespace {

using cpu::warp_size;
using cpu::WarpOperation;
using Lanes = uint32_t;
using Request = BlockThreads::WarpRequest;

// A warp that loops through shuffles until another warp has done something must let it run.
constexpr unsigned operations_in_a_turn = 1024;

constexpr unsigned patience = 256;

Lanes only(unsigned thread) { return Lanes{1} << thread % warp_size; }
Lanes lowest(unsigned count) { return count >= warp_size ? ~Lanes{0} : only(count) - 1; }

template <class Action>
void for_each_lane(Lanes lanes, Action action) {
  for (; lanes != 0; lanes &= lanes - 1) {
    action(static_cast<unsigned>(std::countr_zero(lanes)));
  }
}

template <class Condition>
Lanes lanes_where(Lanes lanes, Condition condition) {
  Lanes chosen = 0;
  for_each_lane(lanes, [&](unsigned lane) { chosen |= condition(lane) ? only(lane) : 0; });
  return chosen;
}

// Replaces the value in each lane's request with that lane's result.
void perform(WarpOperation operation, Lanes lanes, Request* requests) {
  std::array<uint64_t, warp_size> values{};  // An absent lane reads as zero.
  for_each_lane(lanes, [&](unsigned lane) { values[lane] = requests[lane].value; });

  const auto give_each = [&](auto result_for) {
    for_each_lane(lanes, [&](unsigned lane) { requests[lane].value = result_for(lane); });
  };
  const auto give_all = [&](uint64_t result) {
    give_each([=](unsigned /*lane*/) { return result; });
  };
  const auto equal_to = [&](unsigned lane) {
    return lanes_where(lanes, [&](unsigned other) { return values[other] == values[lane]; });
  };
  const auto reduce = [&](auto combine) {
    auto total = static_cast<int64_t>(values[std::countr_zero(lanes)]);
    for_each_lane(lanes & (lanes - 1), [&](unsigned lane) {
      total = combine(total, static_cast<int64_t>(values[lane]));
    });
    give_all(total);
  };

  switch (operation) {
    case WarpOperation::sync:
      return;
    case WarpOperation::shuffle:
      return give_each(
          [&](unsigned lane) { return values[requests[lane].source_lane % warp_size]; });
    case WarpOperation::ballot:
      return give_all(lanes_where(lanes, [&](unsigned lane) { return values[lane] != 0; }));
    case WarpOperation::match_any:
      return give_each(equal_to);
    case WarpOperation::match_all:
      return give_all(equal_to(std::countr_zero(lanes)) == lanes ? lanes : 0);
    case WarpOperation::add:
      return reduce(std::plus<>());
    case WarpOperation::min:
      return reduce([](int64_t a, int64_t b) { return std::min(a, b); });
    case WarpOperation::max:
      return reduce([](int64_t a, int64_t b) { return std::max(a, b); });
    case WarpOperation::bit_and:
      return reduce(std::bit_and<>());
    case WarpOperation::bit_or:
      return reduce(std::bit_or<>());
    case WarpOperation::bit_xor:
      return reduce(std::bit_xor<>());
  }
}

}  // namespace

void BlockThreads::begin(unsigned count) {
  warp_count_ = (count + warp_size - 1) / warp_size;
  for (unsigned warp = 0; warp < warp_count_; ++warp) {
    warps_[warp] = {};
    warps_[warp].live = lowest(count - warp * warp_size);
  }
  live_ = count;
  ready_warps_ = 0;
  at_barrier_ = 0;
  votes_so_far_ = 0;
  operations_done_ = 0;
}

void BlockThreads::make_ready(unsigned warp, Lanes lanes) {
  warps_[warp].ready |= lanes;
  ready_warps_ |= lanes != 0 ? only(warp) : 0;
}

void BlockThreads::open_barrier() {
  // It stands until the next opening, which needs all who could still read it.
  barrier_votes_ = std::exchange(votes_so_far_, 0);
  at_barrier_ = 0;
  for (unsigned warp = 0; warp < warp_count_; ++warp) {
    make_ready(warp, std::exchange(warps_[warp].at_barrier, 0));
  }
}

const uint64_t& BlockThreads::arrive_in_warp(unsigned thread, unsigned members,
                                             WarpOperation operation, uint64_t value,
                                             unsigned source_lane) {
  Warp& warp = warps_[thread / warp_size];
  requests_[thread] = {members, operation, value, source_lane};
  warp.in_operation |= only(thread);
  if ((members & warp.live & ~warp.in_operation) == 0) {
    complete_if_all_came(thread / warp_size, thread % warp_size);
  }
  return requests_[thread].value;
}

BlockThreads::Lanes BlockThreads::lanes_waiting_with(unsigned warp, unsigned lane) const {
  const Request* const requests = &requests_[size_t{warp} * warp_size];
  return lanes_where(warps_[warp].in_operation, [&](unsigned other) {
    return requests[other].operation == requests[lane].operation &&
           ((requests[other].members ^ requests[lane].members) & warps_[warp].live) == 0;
  });
}

void BlockThreads::complete_if_all_came(unsigned warp, unsigned lane) {
  Request* const requests = &requests_[size_t{warp} * warp_size];
  const Lanes lanes = requests[lane].members & warps_[warp].live;
  if (lanes_waiting_with(warp, lane) != lanes) {
    return;
  }
  perform(requests[lane].operation, lanes, requests);
  warps_[warp].in_operation &= ~lanes;
  if (++operations_done_ % operations_in_a_turn == 0) {
    warps_[warp].paused |= lanes;
  } else {
    make_ready(warp, lanes);
  }
}

const uint64_t& BlockThreads::ask_active_mask(unsigned thread, uint64_t site) {
  warps_[thread / warp_size].asking_mask |= only(thread);
  requests_[thread].value = site;
  return requests_[thread].value;
}

const uint64_t& BlockThreads::pause(unsigned thread) {
  warps_[thread / warp_size].paused |= only(thread);
  return requests_[thread].value;
}

void BlockThreads::returned(unsigned first, unsigned end) {
  live_ -= end - first;
  for (unsigned base = first / warp_size * warp_size; base < end; base += warp_size) {
    Warp& warp = warps_[base / warp_size];
    warp.live &= ~(lowest(end - base) & ~lowest(std::max(first, base) - base));
    for_each_lane(warp.in_operation, [&](unsigned lane) {
      if ((warp.in_operation & only(lane)) != 0 &&
          (requests_[base + lane].members & warp.live & ~warp.in_operation) == 0) {
        complete_if_all_came(base / warp_size, lane);
      }
    });
  }
  if (at_barrier_ == live_ && live_ != 0) {
    open_barrier();
  }
}

bool BlockThreads::any_paused() const {
  return std::any_of(warps_.begin(), warps_.begin() + warp_count_,
                     [](const Warp& warp) { return warp.paused != 0; });
}

// A lane that has paused may be on its way to the same place, or waiting for those that are there.
BlockThreads::Lanes BlockThreads::answer_active_masks(unsigned warp) {
  Warp& lanes = warps_[warp];
  if (lanes.asking_mask == 0 || (lanes.paused != 0 && ++lanes.answers_put_off < patience)) {
    return 0;
  }
  lanes.answers_put_off = 0;
  perform(WarpOperation::match_any, lanes.asking_mask, &requests_[size_t{warp} * warp_size]);
  return std::exchange(lanes.asking_mask, 0);
}

bool BlockThreads::wake_the_patient() {
  for (unsigned warp = 0; warp < warp_count_; ++warp) {
    make_ready(warp, answer_active_masks(warp));
    make_ready(warp, std::exchange(warps_[warp].paused, 0));
  }
  return ready_warps_ != 0;
}

std::vector<BlockThreads::Stuck> BlockThreads::describe_deadlock() const {
  constexpr size_t most_groups = 3;
  std::vector<Stuck> groups;
  for (unsigned warp = 0; warp < warp_count_ && groups.empty(); ++warp) {
    if (const Lanes lanes = warps_[warp].at_barrier; lanes != 0) {
      groups.push_back({warp * warp_size + std::countr_zero(lanes), at_barrier_, std::nullopt});
    }
  }
  for (unsigned warp = 0; warp < warp_count_; ++warp) {
    for (Lanes rest = warps_[warp].in_operation; rest != 0 && groups.size() < most_groups;) {
      const unsigned thread = warp * warp_size + std::countr_zero(rest);
      const Lanes alike = lanes_waiting_with(warp, thread % warp_size);
      groups.push_back({thread, static_cast<unsigned>(std::popcount(alike)), requests_[thread]});
      rest &= ~alike;
    }
  }
  return groups;
}

}  // namespace plcuda::device
