// A backend's way to the dispatcher. Each of these starts one if need be.
#pragma once

#include <memory>

#include "channel/dispatcher_link.hpp"

namespace plcuda::supervisor {

// The backend keeps one link for questions and for the board. While that is open, the dispatcher
// stays, and keeps the backend's workers for it.
channel::dispatcher::Answer ask_dispatcher(const channel::dispatcher::Request& request);
void keep_dispatcher_running();

// As that, but content with any earlier link, and so free of system calls.
void meet_dispatcher();

// Null before that. It may be the board of a dispatcher that has died.
channel::Board* known_board();

// They end when their calls have. This one starts no dispatcher.
void dismiss_workers_of_database();

// A link for leases.
std::unique_ptr<channel::dispatcher::Link> connect_to_dispatcher();

}  // namespace plcuda::supervisor
