// When a connection that holds a seat has to let a waiting one have it.
#pragma once

#include <vector>

#include "dispatcher/worker.hpp"

namespace plcuda::dispatcher::turns {

// Whether the private worker could serve the ticket after being wiped.
bool can_hand_on(const Worker& worker, const Ticket& ticket);

// False during a call, and while a connection keeps using what persistent functions hold for it.
// Once recalled, that connection closes its lease between two statements.
bool take_back(Seat& seat, Clock::time_point now);

// Takes back the seat whose holder will miss it least, of those whose turn is over. If they are all
// in a call, it recalls them and returns null.
Seat* take_next(std::vector<Seat*> seats, Clock::time_point now);

// Whether nobody is likely to miss the seat at all.
bool is_deserted(const Seat& seat, Clock::time_point now);

// Whether the private worker should be ended for a ticket that it cannot serve.
bool must_make_room(const Worker& worker, const Ticket& ticket, Clock::time_point now);

// The order in which seats are taken.
bool is_missed_less(const Seat& a, const Seat& b);

}  // namespace plcuda::dispatcher::turns
