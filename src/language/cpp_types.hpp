// How generated code spells types and values.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "language/interface.hpp"

namespace plcuda::language {

inline bool is_one_of_forms(abi::Form form, std::initializer_list<abi::Form> forms) {
  return std::find(forms.begin(), forms.end(), form) != forms.end();
}

// Whether its variable is a number or a pointer, which needs none of our headers.
inline bool is_plain(const CppType& type) {
  return is_one_of_forms(type.form, {abi::Form::scalar, abi::Form::fixed, abi::Form::opaque});
}

std::string_view classic_argument_type(Passing passing);
std::string_view classic_result_type(Passing passing);

// An expression for a named argument, in terms of the classic `value`.
std::string typed_value(const Parameter& argument, size_t index, bool is_column_major);

// Of an output's variable, and of what `return` gives.
std::string variable_type(const CppType& type, bool is_set);
std::string result_type(const CppType& type, bool is_set);

// An abi::OutputType. `number` is 0 for an output that is the whole result.
std::string output_type(const Parameter& output, size_t number, bool is_column_major, bool is_set);

}  // namespace plcuda::language
