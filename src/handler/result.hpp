// From what the worker returned to a value that the server can trust.
#pragma once

#include "channel/protocol.hpp"
#include "language/body.hpp"
#include "language/signature.hpp"

namespace plcuda::handler {

channel::ResultLayout layout_of(const language::Signature& signature);

// These two take the value out of the worker's reach, before anything looks at it.
Datum copy_result(uint64_t word, const language::ValueType& type);
Datum copy_result(std::span<const std::byte> bytes, const language::ValueType& type);

// Checks a copied value, and returns it or a copy in SQL's matrix order. A varlena must have zeros
// after it, up to a multiple of 8 bytes.
Datum accept_value(Datum copy, const language::ResultType& type, language::MatrixOrder order);

// Does that for a whole result, and applies any domain. That can run SQL, and so other PL/CUDA
// functions.
NullableDatum accept_result(NullableDatum copy, const language::ResultType& type,
                            language::MatrixOrder order, FunctionCallInfo fcinfo);

}  // namespace plcuda::handler
