// The arguments that plcuda.submit and plcuda.submit_to share.
#pragma once

#include <string>
#include <vector>

#include "pg/postgres.hpp"

namespace plcuda::async {

struct GivenCall {
  struct Argument {
    Oid type;  // UNKNOWNOID for a literal, whose value is a C string.
    NullableDatum value;
  };

  // `position` is that of the function's name, which the variadic arguments follow.
  GivenCall(FunctionCallInfo fcinfo, int position);

  std::string function;
  bool is_signature = false;
  std::vector<Argument> arguments;
};

}  // namespace plcuda::async
