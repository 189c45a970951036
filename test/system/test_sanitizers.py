"""A run under a sanitizer proves something only if a fault in a worker would have been reported."""

from contextlib import closing

import pytest
from support import Session

from tools import sanitizers
from tools.cluster import temporary_cluster

KERNEL_FAULTS = {
    "memcheck": ("out[1 << 24] = 1;", "Invalid __global__ write"),
    "racecheck": ("__shared__ volatile int s; s = threadIdx.x; out[threadIdx.x] = s;", "Race"),
    "synccheck": ("if (threadIdx.x < 17) __syncwarp(0xffff);", "Barrier error"),
}


def report_of(code, decl=""):
    with (
        pytest.raises(RuntimeError) as raised,
        temporary_cluster() as cluster,
        closing(Session(cluster.connect(), "public")) as db,
    ):
        db.define("faulty(n int) RETURNS int", code, decl)
        db.run("DO $$ BEGIN PERFORM faulty(64); EXCEPTION WHEN others THEN END $$")
    return str(raised.value)


@pytest.mark.skipif(not sanitizers.ARE_ON, reason="is for `make sanitize`")
def test_a_fault_of_the_host_is_reported():
    code = "char* volatile p = (char*)malloc(8); memset(p, 1, n); return p[0];"
    assert "heap-buffer-overflow" in report_of(code)


@pytest.mark.gpu
@pytest.mark.skipif(not sanitizers.KERNEL_CHECKER, reason="is for `make check-kernels`")
def test_a_fault_of_a_kernel_is_reported():
    fault, words = KERNEL_FAULTS[sanitizers.KERNEL_CHECKER]
    code = "int* out; cudaMalloc(&out, n * 4); k<<<1, n>>>(out); return cudaDeviceSynchronize();"
    assert words in report_of(code, f"__global__ void k(int* out) {{ {fault} }}")
