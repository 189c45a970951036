#pragma once

#include "channel/argument_writer.hpp"
#include "language/body.hpp"
#include "language/value_type.hpp"

namespace plcuda::language {

void write_argument(channel::ArgumentWriter& writer, NullableDatum argument, const ValueType& type,
                    MatrixOrder order);

}  // namespace plcuda::language
