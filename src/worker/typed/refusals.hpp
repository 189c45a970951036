// The errors that arrays, lists, tables and scalars have in common.
#pragma once

#include <cstdint>

#include "base/error.hpp"

namespace plcuda::worker::typed {

inline std::string subject_of(const char* argument, std::string_view otherwise) {
  return argument != nullptr ? fmt::format("argument \"{}\"", argument) : std::string(otherwise);
}

inline Error is_null(const char* argument, std::string_view otherwise = {}) {
  Error error(sqlstate::null_value_not_allowed, "{} is NULL", subject_of(argument, otherwise));
  return argument != nullptr
             ? std::move(error).hint("Make the function STRICT, or test plcuda::is_null({}).",
                                     argument)
             : std::move(error).hint("Give it a value before it is used.");
}

inline Error null_element(size_t index, std::string_view subject) {
  return Error(sqlstate::null_value_not_allowed, "element {} of {} is NULL", index, subject)
      .hint("Test is_null({}) first.", index);
}

// A negative number is shown as it was written.
inline Error index_out_of_range(size_t index, std::string_view subject, size_t size) {
  return Error(sqlstate::array_subscript_error, "index {} is out of range for {}",
               static_cast<int64_t>(index), subject)
      .detail("It has {} elements, numbered from 0.", size);
}

inline Error from_earlier_call(std::string_view subject) {
  return Error(sqlstate::external_routine_exception, "{} from an earlier call was used", subject)
      .hint("Keep a plcuda::buffer or a std::vector from call to call.");
}

inline void require_possible_size(size_t height, size_t width, size_t element_size) {
  constexpr size_t most = size_t{1} << 46;
  if (height > most || width > most || (width != 0 && height > most / element_size / width)) {
    throw Error(sqlstate::invalid_parameter_value, "cannot make {}{} elements",
                static_cast<int64_t>(height),
                width != 1 ? fmt::format(" x {}", static_cast<int64_t>(width)) : "");
  }
}

}  // namespace plcuda::worker::typed
