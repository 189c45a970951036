// A function's arguments and results, as C++ sees them.
#pragma once

#include <string>
#include <vector>

#include "plcuda/typed/abi.h"

namespace plcuda::language {

// How a value looks to classic code.
enum class Passing {
  boolean,
  int8,
  int16,
  int32,
  int64,
  float32,
  float64,
  fixed_length,
  varlena,
  store,
  filter
};

struct CppType {
  Passing passing = Passing::int32;
  abi::Form form = abi::Form::scalar;
  abi::Element element{abi::Element::Kind::signed_integer, 4};  // Or the value itself.
  uint32_t length = 4;                                          // 0 if it varies.
  uint32_t element_oid = 0;                                     // Of an array.
  bool follows_matrix_order = false;
};

struct Parameter {
  std::string name;  // As SQL has it, and perhaps empty.
  CppType type;
  int input = -1;  // For an INOUT parameter among the outputs, its index among the arguments.
};

struct Interface {
  std::vector<Parameter> arguments;
  std::vector<Parameter> outputs;     // None for void.
  bool has_output_variables = false;  // If not, `return` gives the one output.
  // Of the outputs, where an ordinary role can rename them. They stay out of the source.
  std::vector<std::string> withheld_names;
  bool returns_set = false;
  bool returns_record = false;
  bool is_strict = false;
};

}  // namespace plcuda::language
