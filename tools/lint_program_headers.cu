// Lets clang-tidy read the headers that programs get on a GPU.
#include "plcuda/cublas.h"
#include "plcuda/text.h"
#include "plcuda/typed.h"
