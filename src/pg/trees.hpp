// Looking at the nodes of parse trees and plans.
#pragma once

#include "pg/postgres.hpp"

extern "C" {
#include <nodes/nodeFuncs.h>
}

namespace plcuda::pg {

// For a node whose tag has been checked.
template <class T>
T& as(const void* node) {
  return *static_cast<T*>(const_cast<void*>(node));
}

inline Node* node(const void* any) { return static_cast<Node*>(const_cast<void*>(any)); }

// Version 15 declares walkers and mutators without their parameters.
template <class Result, class Context>
auto visitor(Result (*function)(Node*, Context*)) {
  return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(function));
}

}  // namespace plcuda::pg
