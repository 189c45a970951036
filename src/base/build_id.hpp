#pragma once

namespace plcuda {

// A hash of all the sources, which the build generates. Processes talk to each other, and share
// compiled functions, only if theirs is the same.
extern const char* const build_id;

}  // namespace plcuda
