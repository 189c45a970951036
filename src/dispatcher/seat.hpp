#pragma once

#include "channel/channel_files.hpp"
#include "channel/shared_buffer.hpp"
#include "dispatcher/client.hpp"
#include "dispatcher/lease_book.hpp"

namespace plcuda::dispatcher {

// One lane of a worker, as the dispatcher lends it: its channel, and who has it.
class Seat {
 public:
  // Fills in the worker's ends of the channel.
  Seat(LeaseBook& leases, channel::ChannelFiles& for_worker);
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;
  ~Seat();

  // Only once it has been taken back.
  void lend(const Ticket& ticket, Clock::time_point now);

  // False during a call. Its backend stays its tenant until another gets it.
  bool take_back();
  void recall() { lease_.is_recalled = true; }

  void forget_holder() { holder_ = nullptr; }
  void forget_tenant() { tenant_ = 0; }

  // For a lane that was given up in mid-call, and may be used again once that has ended.
  void abandon(Clock::time_point now);
  bool try_to_recover();
  std::optional<Clock::time_point> abandoned_at() const { return abandoned_at_; }

  bool is_in_use() const { return lease_.state() == channel::Lease::State::in_use; }
  bool is_lent() const { return lease_.state() != channel::Lease::State::closed; }
  Client* holder() const { return holder_; }
  int32_t tenant() const { return tenant_; }
  Clock::time_point tenancy_began() const { return tenancy_began_; }
  const channel::Lease& lease() const { return lease_; }

  // A function can have overwritten any of it.
  const channel::ControlBlock& control() const { return *control_; }

 private:
  LeaseBook& leases_;
  channel::ChannelFiles files_;
  channel::SharedBuffer control_buffer_{files_.memory.get(), 0};
  channel::ControlBlock* control_;
  uint32_t lease_index_;
  channel::Lease& lease_;
  uint64_t lease_number_ = 0;
  Client* holder_ = nullptr;
  int32_t tenant_ = 0;
  uint32_t tenancy_ = 0;
  Clock::time_point tenancy_began_;
  std::optional<Clock::time_point> abandoned_at_;
};

}  // namespace plcuda::dispatcher
