// Changing the settings or the user for a while. An abort restores both.
#pragma once

#include <functional>

#include "pg/guard.hpp"

namespace plcuda::pg {

// These two may raise. They last until AtEOXact_GUC() ends the present NewGUCNestLevel().
void set_locally(const char* name, const char* value);

// Values are then written in forms that any server reads the same, whatever its settings.
void use_portable_output();

// Adds the SECURITY_* flags to those in force, and undoes whatever `work` sets.
void run_as(Oid role, int restrictions, const std::function<void()>& work);

}  // namespace plcuda::pg
