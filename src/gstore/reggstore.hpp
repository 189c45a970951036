// The type reggstore: the OID of a store, read and written as its name.
#pragma once

#include "pg/guard.hpp"

extern "C" {
#include <catalog/objectaddress.h>
}

namespace plcuda::gstore {

bool is_reggstore(Oid type);

// Makes an object depend on the stores that constants in its parse tree name, as core does for
// regclass. A dump then creates them in the right order.
void depend_on_named_stores(const ObjectAddress& object, Node* tree);

}  // namespace plcuda::gstore
