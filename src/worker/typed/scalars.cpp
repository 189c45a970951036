// Which scalar variables stand for a NULL.
#include <algorithm>
#include <array>

#include "plcuda/abi.h"
#include "plcuda/typed/abi.h"
#include "worker/per_lane.hpp"
#include "worker/typed/refusals.hpp"
#include "worker/typed/state.hpp"

namespace plcuda::worker::typed {
namespace {

struct State {
  std::array<const void*, abi::max_arguments> variables{};
  int variables_end = 0;
};

PerLane<State> lane;

}  // namespace

void forget_variables() {
  std::fill_n(lane->variables.begin(), std::exchange(lane->variables_end, 0), nullptr);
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
  lane->variables.at(argument) = variable;
  lane->variables_end = std::max(lane->variables_end, argument + 1);
}

bool plcuda_variable_is_null(const void* variable) {
  const auto* const found = std::find(lane->variables.begin(), lane->variables.end(), variable);
  if (found == lane->variables.end()) {
    throw Error(sqlstate::external_routine_exception, "plcuda::is_null was not given an argument")
        .hint("Write the argument's own name in the parentheses. A copy of a scalar cannot tell.");
  }
  return plcuda_argument_is_null(found - lane->variables.begin());
}
