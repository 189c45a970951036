// Where this server keeps plcuda's programs and working files.
#pragma once

#include "compiler/support_files.hpp"

namespace plcuda::settings {

compiler::SupportFiles support_files();
Path cache_directory();
Path keeper_directory();
Path dispatcher_directory();

}  // namespace plcuda::settings
