#pragma once

#include "pg/postgres.hpp"

extern "C" {
#include <foreign/fdwapi.h>
}

namespace plcuda::pushdown {

// Puts the device in front of the wrapper's own planning and scanning.
void extend(FdwRoutine& routine);

}  // namespace plcuda::pushdown
