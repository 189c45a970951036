#pragma once

#include <cstddef>

namespace plcuda::worker {

// Makes the libraries that modules have brought in outlast them: cuBLAS takes long to load, and the
// worker holds the addresses of their functions.
void keep_libraries_loaded();

// How many that has come to.
size_t libraries_kept();

}  // namespace plcuda::worker
