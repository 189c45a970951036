// Turns preprocessed CUDA into the C++ that plcuda/cpu/launch.h describes. Macros are gone by then,
// so what they hid is translated like the rest.
#pragma once

#include <string>
#include <string_view>

#include "base/waiter.hpp"

namespace plcuda::compiler {

struct Translation {
  std::string text;
  bool uses_active_mask = false;
};

// Throws if a launch or a __shared__ declaration is malformed.
Translation translate_for_cpu(std::string_view preprocessed, Waiter& waiter);

}  // namespace plcuda::compiler
