#pragma once

#include <vector>

#include "pg/postgres.hpp"

extern "C" {
#include <nodes/pg_list.h>
}

namespace plcuda::pg {

// For range-based loops over a List of pointers.
template <class T>
std::vector<T*> items(const List* list) {
  std::vector<T*> found;
  found.reserve(list_length(list));
  for (int i = 0; i < list_length(list); ++i) {
    found.push_back(static_cast<T*>(list_nth(list, i)));
  }
  return found;
}

}  // namespace plcuda::pg
