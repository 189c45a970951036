#pragma once

#include "async/calls.hpp"
#include "language/procedure.hpp"

namespace plcuda::language {

// An asynchronous call of the function as it is now, whatever becomes of it.
async::Description describe_later_call(const Procedure& procedure, MatrixOrder order,
                                       Oid submitter);

}  // namespace plcuda::language
