// Programs include it by habit.
#include "cuda_runtime.h"
