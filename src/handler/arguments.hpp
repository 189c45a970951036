#pragma once

#include "channel/argument_writer.hpp"
#include "language/body.hpp"
#include "language/value_type.hpp"

namespace plcuda::handler {

void write_argument(channel::ArgumentWriter& writer, NullableDatum argument,
                    const language::ValueType& type, language::MatrixOrder order);

}  // namespace plcuda::handler
