#pragma once

#include <string>

#include "plcuda/typed/abi.h"

namespace plcuda::channel {

// A store's column, for a function that finds it by name. One for each follows a StoreArgument.
struct ColumnType {
  char name[64];  // Empty if it has been dropped.
  char type_name[64];
  uint32_t type;  // Of a domain, its base type.
  abi::Form form;
  bool is_compressed;
  abi::Element element;
};

// The type as a program would write it.
std::string cpp_name(abi::Element element);

}  // namespace plcuda::channel
