"""Tables of cases whose expectations hold on the GPU and on the CPU device alike."""

import pytest
from support import cases

# Each case fills `out`, or appends to it with `give`, and the function returns that.
FRAME = """
VectorTypeLong* result;
cudaMallocHost(&result, ARRAY_VECTOR_RAWSIZE(8, 4096));
cl_long* out = result->values;
int length = 0;
const auto give = [&](auto... values) { ((out[length++] = (cl_long)values), ...); };
const auto done = [&](int count = 0) {
  if (cudaError_t status = cudaDeviceSynchronize()) CUEXIT(status, "at the end");
  INIT_ARRAY_VECTOR(result, PG_INT8OID, 8, count ? count : length);
  return result;
};
"""

INVALID_VALUE, INVALID_SYMBOL, INVALID_DEVICE, INVALID_HANDLE = 1, 13, 101, 400


def each_case(decl, table):
    """A test for each entry of `table`: name -> (code, expected). They share one build."""

    @pytest.mark.parametrize("name", table)
    def test(device, name):
        bodies = {case: code for case, (code, _) in table.items()}
        declarations = f"#include <string_view>\n{decl}"
        device.define("run(text) RETURNS bigint[]", FRAME + cases(**bodies), declarations)
        assert device.value("SELECT run(%s)", name) == list(table[name][1])

    return test


def on_each_thread(threads, code, shared_bytes=0):
    """Runs `code` as a thread `t`, and gives what each returned."""
    function = f"[=] __device__ (int t) -> cl_long {{ {code} }}"
    return f"each<<<1, {threads}, {shared_bytes}>>>(out, {function}); return done({threads});"


EACH = """
constexpr unsigned full = 0xffffffff;
template <class F> __global__ void each(cl_long* out, F f) { out[threadIdx.x] = f(threadIdx.x); }
"""
