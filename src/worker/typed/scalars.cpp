// Which scalar variables stand for a NULL.
#include <algorithm>
#include <array>

#include "plcuda/abi.h"
#include "plcuda/typed/abi.h"
#include "worker/typed/refusals.hpp"
#include "worker/typed/state.hpp"

namespace plcuda::worker::typed {
namespace {

std::array<const void*, abi::max_arguments> variables{};
int variables_end = 0;

}  // namespace

void forget_variables() {
  std::fill_n(variables.begin(), std::exchange(variables_end, 0), nullptr);
}

}  // namespace plcuda::worker::typed

using namespace plcuda;
using namespace plcuda::worker::typed;

void plcuda_require_value(int argument, const char* name) {
  if (plcuda_argument_is_null(argument)) {
    throw is_null(name);
  }
}

void plcuda_register_variable(int argument, const void* variable) {
  variables.at(argument) = variable;
  variables_end = std::max(variables_end, argument + 1);
}

bool plcuda_variable_is_null(const void* variable) {
  const auto* const found = std::find(variables.begin(), variables.end(), variable);
  if (found == variables.end()) {
    throw Error(sqlstate::external_routine_exception, "plcuda::is_null was not given an argument")
        .hint("Write the argument's own name in the parentheses. A copy of a scalar cannot tell.");
  }
  return plcuda_argument_is_null(found - variables.begin());
}
