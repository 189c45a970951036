// The callbacks of the foreign-data wrapper. Each file sets its own.
#pragma once

#include "pg/guard.hpp"

extern "C" {
#include <foreign/fdwapi.h>
}

namespace plcuda::gstore {

void add_planning(FdwRoutine& routine);
void add_scanning(FdwRoutine& routine);
void add_modifying(FdwRoutine& routine);
void add_sampling(FdwRoutine& routine);

}  // namespace plcuda::gstore
