#pragma once

#include "async/calls.hpp"
#include "language/procedure.hpp"

namespace plcuda::handler {

// An asynchronous call of the function as it is now, whatever becomes of it.
async::Description describe_later_call(const language::Procedure& procedure,
                                       language::MatrixOrder order, Oid submitter);

}  // namespace plcuda::handler
