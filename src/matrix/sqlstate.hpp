// The SQLSTATEs of the matrix functions, beside the project's common ones.
#pragma once

#include "base/error.hpp"

namespace plcuda::matrix::sqlstate {

using namespace plcuda::sqlstate;

inline constexpr SqlState null_value_not_allowed{"22004"};
inline constexpr SqlState string_data_length_mismatch{"22026"};
inline constexpr SqlState array_subscript_error{"2202E"};
inline constexpr SqlState undefined_column{"42703"};
inline constexpr SqlState undefined_table{"42P01"};

}  // namespace plcuda::matrix::sqlstate
