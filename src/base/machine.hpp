#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace plcuda {

// The memory that this process can have: the machine's, or its control group's if that is less.
uint64_t usable_memory();

// The cores that it may run on.
unsigned usable_cores();

// For a child that serves many others, before it opens anything: it ends with its parent, and has
// no core dump, no SIGPIPE, and every descriptor allowed.
void prepare_service_process();

// The variable's value, or nothing.
std::string_view environment_variable(const char* name);

// Where to look for compilers and their helpers. A server may have been started with no PATH.
std::string program_search_path();

// This process's environment as NAME=value, for a child. Preloaded libraries are left out: they
// were chosen for the server, and a second allocator would defeat the worker's tracking.
std::vector<std::string> inherited_environment();

}  // namespace plcuda
