// What the fuzz targets share. Each NAME_target.cpp defines one, and `make fuzz` runs them all.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace plcuda::fuzz {

using Seeds = std::vector<std::string>;

// Defining one makes it known by that name.
struct Target {
  Target(std::string_view name, void (*run)(std::string_view input), Seeds (*seeds)());
};

// Stops the fuzzer, which then saves the input.
void expect(bool holds, const char* invariant);

// False if `action` throws an Error, which is how input is refused. Any other exception is a fault.
template <class Action>
bool accepts(Action action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    expect(!error.message().empty(), "a refusal says why");
    return false;
  }
}

// The function bodies in examples/.
Seeds example_bodies();

inline Bytes bytes_in(std::string_view text) { return bytes_at(text.data(), text.size()); }

inline std::string text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline size_t count_newlines(std::string_view text) {
  return std::count(text.begin(), text.end(), '\n');
}

}  // namespace plcuda::fuzz
