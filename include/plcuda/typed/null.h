// SQL's NULL.
#pragma once

#include "plcuda/typed/abi.h"

namespace plcuda {

struct null_t {};
inline constexpr null_t null{};

// Says that the code can deal with NULL elements. It finds zeros in their places.
struct allow_nulls_t {};
inline constexpr allow_nulls_t allow_nulls{};

// A scalar is known by its address, so this needs the argument itself and not a copy.
template <class T>
bool is_null(const T& argument) {
  if constexpr (requires { argument.is_null(); }) {
    return argument.is_null();
  } else {
    return plcuda_variable_is_null(&argument);
  }
}

}  // namespace plcuda
