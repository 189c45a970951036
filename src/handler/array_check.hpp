#pragma once

#include "language/signature.hpp"

extern "C" {
#include <utils/array.h>
}

namespace plcuda::handler {

// Throws unless `array`, whose length header is true, is a well-formed array of the result's
// elements. Leaves it in canonical form, with the base type as its element type. That can lengthen
// it to the next multiple of 8 bytes, which must be there and be zero.
void check_array(ArrayType* array, const language::ResultType& type);

}  // namespace plcuda::handler
