// The typed interface, but for its parts with heavy includes: text.h, cublas.h and span.h.
#pragma once

#include "plcuda/prelude.h"
#include "plcuda/typed/algorithms.h"
#include "plcuda/typed/array.h"
#include "plcuda/typed/bits.h"
#include "plcuda/typed/buffer.h"
#include "plcuda/typed/fixed_shape.h"
#include "plcuda/typed/null.h"
#include "plcuda/typed/reports.h"
#include "plcuda/typed/results.h"
#include "plcuda/typed/rng.h"
#include "plcuda/typed/row_mask.h"
#include "plcuda/typed/table.h"
#include "plcuda/typed/views.h"
