// The processes that serve a whole cluster. Each is the child of a supervisor, a background worker
// that the first backend to need it starts.
#pragma once

#include "base/files.hpp"
#include "base/unique_fd.hpp"

namespace plcuda::supervisor {

enum class Service { keeper, dispatcher };

const char* name_of(Service service);
Path directory_of(Service service);

// Empty if it is not running.
UniqueFd connect_if_running(Service service);
UniqueFd connect_or_start(Service service);

Error keeps_ending(Service service);

}  // namespace plcuda::supervisor
