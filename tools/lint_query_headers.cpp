// Lets clang-tidy read the headers that the kernel of a query gets on the CPU device.
#include "plcuda/cpu/qualifiers.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#undef __shared__
#define __shared__ thread_local
// NOLINTEND(bugprone-reserved-identifier)

#define PLCUDA_CPU_DEVICE
#define PLCUDA_QUERY
#include "plcuda/query/selection.h"
#include "plcuda/query/totals.h"
#include "plcuda/row.h"
