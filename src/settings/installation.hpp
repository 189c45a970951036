// Where this server keeps plcuda's programs and working files.
#pragma once

#include "compiler/support_files.hpp"

namespace plcuda::settings {

// Throws if they have been replaced by another version since this process loaded the library.
compiler::SupportFiles support_files();

Path cache_directory();
Path keeper_directory();
Path dispatcher_directory();

// Relative to the data directory.
const std::string& database_directory();

}  // namespace plcuda::settings
