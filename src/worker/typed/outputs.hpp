// What a typed function has left as its result: one value, or one for each column.
#pragma once

#include "worker/arguments.hpp"

namespace plcuda::worker::typed::outputs {

bool any();

// The device must be idle.
channel::Reply export_to(channel::SharedBuffer& buffer, channel::ResultLayout layout,
                         const Arguments& arguments);

void end_call();

}  // namespace plcuda::worker::typed::outputs
