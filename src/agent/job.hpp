#pragma once

#include <memory>

#include "channel/agent_protocol.hpp"

namespace plcuda::agent {

using namespace channel::agent;

// One call, from its start to the moment when its slot is the backend's again.
class Job {
 public:
  Job(Slot& slot, size_t index) : slot_(slot), index_(index) {}

  Slot& slot() const { return slot_; }
  size_t index() const { return index_; }

  Bytes input();
  void add_output(std::string_view line) { output_.add(line); }
  void set_result(Bytes bytes, Waiter& waiter);

  // Null stands for success.
  void finish(const Error* failure);

  // For a local call.
  std::shared_ptr<const channel::ModuleImage> module;
  UniqueFd pins;

 private:
  Slot& slot_;
  size_t index_;
  channel::SharedBuffer input_{file_fd, input_offset(index_)};
  channel::FieldWriter output_;
};

Error cancellation();

}  // namespace plcuda::agent
