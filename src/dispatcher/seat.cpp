#include "dispatcher/seat.hpp"

#include "base/memory_file.hpp"

namespace plcuda::dispatcher {
namespace {

using namespace channel;
using State = Lease::State;

ChannelFiles create_channel(ChannelFiles& for_worker) {
  Pipe to_worker;
  Pipe from_worker;
  set_nonblocking(to_worker.writer);
  set_nonblocking(from_worker.reader);
  UniqueFd memory = create_memory_file("plcuda", memory_file_size);
  for_worker = {UniqueFd(fcntl(memory.get(), F_DUPFD_CLOEXEC, 0)), std::move(to_worker.reader),
                std::move(from_worker.writer)};
  if (!for_worker.memory) {
    throw os_error("create a channel to a PL/CUDA worker");
  }
  return {std::move(memory), std::move(to_worker.writer), std::move(from_worker.reader)};
}

}  // namespace

Seat::Seat(LeaseBook& leases, ChannelFiles& for_worker)
    : leases_(leases),
      files_(create_channel(for_worker)),
      control_(new (control_buffer_.allocate(sizeof(ControlBlock))) ControlBlock{}),
      lease_index_(leases.take()),
      lease_(leases.at(lease_index_)) {
  lease_.word = Lease::word_of(0, State::closed);
}

// Former holders still have the memory mapped. A present one may yet read its result.
Seat::~Seat() {
  if (take_back()) {
    free_pages(files_.memory.get(), argument_buffer_offset,
               memory_file_size - argument_buffer_offset);
  }
  leases_.give_back(lease_index_);
}

void Seat::lend(const Ticket& ticket, Clock::time_point now) {
  holder_ = ticket.client;
  const bool is_new_tenant = tenant_ != holder_->backend;
  if (is_new_tenant) {
    tenant_ = holder_->backend;
    ++tenancy_;
    tenancy_began_ = now;
    lease_.role = ticket.role;
    lease_.has_served_several_roles = false;
  }
  lease_.function = ticket.function;
  lease_.last_use = now;
  lease_.is_recalled = false;
  lease_.begin(lease_number_ = leases_.next_number());
  const Response grant{.lease_index = lease_index_,
                       .lease_number = lease_number_,
                       .tenancy = tenancy_,
                       .holds_foreign_state = is_new_tenant && control_->holds_state};
  if (!files_.send_with(bytes_of(grant), holder_->socket)) {
    holder_->send(os_error("pass on the channel of a PL/CUDA worker"));
  }
}

bool Seat::take_back() {
  return lease_.change(lease_number_, State::idle, State::closed) || !is_lent();
}

void Seat::abandon(Clock::time_point now) {
  lease_.change(lease_number_, State::in_use, State::closed);
  control_->interrupted_number = control_->request_number.load();
  holder_ = nullptr;
  abandoned_at_ = now;
}

bool Seat::try_to_recover() {
  const bool has_replied = control_->reply_number == control_->request_number;
  char unwanted[65536];
  if (read(files_.output.get(), unwanted, sizeof unwanted) > 0 || !has_replied) {
    return false;
  }
  control_->backend_sleeps = 0;
  if (control_->owner != Owner::worker) {
    control_->owner = Owner::nobody;
  }
  abandoned_at_.reset();
  return true;
}

}  // namespace plcuda::dispatcher
