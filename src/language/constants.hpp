// The compile-time constants that #plcuda_specialize makes of arguments.
#pragma once

#include "language/body.hpp"
#include "language/interface.hpp"

namespace plcuda::language {

inline constexpr size_t most_specializations = 32;

struct Constant {
  size_t argument;
  SpecializedName::Part part;
  uint64_t value = 0;  // An extent, or a scalar in the first bytes.
};

// Without their values. Throws unless the directive names arguments that can be constants.
std::vector<Constant> find_constants(const Body& body, const Interface& interface);

// "constexpr float factor = 0x1p+1;"
std::string declaration_of(const Constant& constant, const Parameter& argument);

}  // namespace plcuda::language
