#pragma once

namespace plcuda::language {

// Has the commit of DROP EXTENSION end the database's workers and agents.
void install_removal_hooks();

}  // namespace plcuda::language
