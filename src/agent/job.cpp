#include "agent/job.hpp"

#include <sys/socket.h>

#include "base/bulk_copy.hpp"
#include "base/memory_file.hpp"

namespace plcuda::agent {

Bytes Job::input() { return {input_.map(slot_.input_bytes), slot_.input_bytes}; }

void Job::set_result(Bytes bytes, Waiter& waiter) {
  slot_.result_bytes = bytes.size();
  slot_.has_value = true;
  bulk_copy(channel::SharedBuffer(file_fd, result_offset(index_)).allocate(bytes.size()), bytes,
            waiter);
}

void Job::finish(const Error* failure) {
  pins.reset();
  if (slot_.input_bytes != 0) {
    free_pages(file_fd, input_offset(index_), output_offset(index_) - input_offset(index_));
  }
  if (const Bytes lines = output_.bytes();
      !lines.empty() && pwrite(file_fd, lines.data(), lines.size(),
                               static_cast<off_t>(output_offset(index_))) == std::ssize(lines)) {
    slot_.output_bytes = lines.size();
  }
  if (failure != nullptr) {
    slot_.failure.store(*failure);
  }
  slot_.finished_at = channel::Clock::now();
  slot_.state = failure == nullptr                             ? Slot::State::done
                : failure->state() == sqlstate::query_canceled ? Slot::State::cancelled
                                                               : Slot::State::failed;
  // If there is no room, the backend has others to wake it.
  send(socket_fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

Error cancellation() { return {sqlstate::query_canceled, "PL/CUDA call was cancelled"}; }

}  // namespace plcuda::agent
