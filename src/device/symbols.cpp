// What the functions that take a __device__ or __constant__ variable ask about it.
#include "device/faults.hpp"
#include "device/loaded_code.hpp"

using namespace plcuda;
using namespace plcuda::device;

bool plcuda_cpu_is_static(const void* address) {
  return loaded_code::segment_round(number_of(address)).has_value();
}

size_t plcuda_cpu_variable_size(const void* start) { return loaded_code::variable_size(start); }

void plcuda_cpu_require_mutable(const void* symbol) {
  if (loaded_code::is_constant(number_of(symbol))) {
    faults::fail(Error(sqlstate::external_routine_exception,
                       "a const variable was the target of cudaMemcpyToSymbol")
                     .hint("Declare it __constant__ without const."));
  }
}
