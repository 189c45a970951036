// Finds the expressions that a command has stored, and links them to the stores that they name.
#pragma once

#include "gstore/reggstore.hpp"

namespace plcuda::gstore {

// Covers the object's parts too, such as a table's defaults and constraints.
void link_to_stores(const ObjectAddress& object);

}  // namespace plcuda::gstore
