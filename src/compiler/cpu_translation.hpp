// Turns preprocessed CUDA into the C++ that plcuda/cpu/launch.h describes. Macros are gone by then,
// so what they hid is translated like the rest.
#pragma once

#include <string>
#include <string_view>

namespace plcuda::compiler {

// Throws if a launch is malformed, or device code has inline PTX.
std::string translate_for_cpu(std::string_view preprocessed);

}  // namespace plcuda::compiler
