"""Faults on either device, and what calls leave behind there. Every kernel ends by itself."""

import os
import re
import signal
import time

import psycopg
import pytest
from support import in_background

from tools import processes

KERNELS = """
__global__ void store(int* cell, int value) { *cell = value; }
__global__ void add_one(int* cell) { atomicAdd(cell, 1); }
__global__ void greet(int n) { printf("device %d\\n", n); }
__global__ void insist(int n) { assert(n == 0); }
__global__ void sleep_for(int milliseconds) {
  for (int i = 0; i < milliseconds; i++) __nanosleep(1000000);
}
static int fetch(int* cell) {
  int value = -1;
  cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}
static cl_long device_bytes_used() {
  size_t free, total;
  cudaMemGetInfo(&free, &total);
  return total - free;
}
"""

CASES = {
    "fine": "int* p; cudaMalloc(&p, 4); store<<<1, 1>>>(p, 7); return fetch(p);",
    "illegal": "store<<<1, 1>>>((int*)16, 1); return 0;",
    "illegal_checked": """
        store<<<1, 1>>>((int*)16, 1);
        if (cudaError_t status = cudaDeviceSynchronize()) CUEXIT(status, "my kernel");""",
    "illegal_then_null": "store<<<1, 1>>>((int*)16, 1); exit(1);",
    "bad_launch": "greet<<<1, 5000>>>(0); greet<<<1, 1>>>(1); cudaDeviceSynchronize(); return 0;",
    "bad_launch_handled": "greet<<<1, 5000>>>(0); return cudaGetLastError() != cudaSuccess;",
    "assertion": "insist<<<1, 1>>>(1); return 0;",
    "no_memory": "int* p; cudaMalloc(&p, 1ULL << 42); store<<<1, 1>>>(p, 1); return 0;",
    "no_memory_checked": """
        int* p;
        if (cudaError_t status = cudaMalloc(&p, 1ULL << 42)) CUEXIT(status, "my buffer");""",
    "no_memory_handled": "int* p; return cudaMalloc(&p, 1ULL << 42) == cudaErrorMemoryAllocation;",
    "last_error": "return cudaGetLastError();",
    "double_free": "int* p; cudaMalloc(&p, 4); cudaFree(p); return cudaFree(p) != cudaSuccess;",
    "unzeroed": "int* p; cudaMalloc(&p, 4); add_one<<<1, 5>>>(p); return fetch(p);",
    "output": """
        printf("before\\n"); greet<<<1, 1>>>(1); cudaStreamSynchronize(0);
        printf("after\\n"); greet<<<1, 1>>>(2); return 0;""",
    "slow": "sleep_for<<<1, 1>>>(15000); cudaDeviceSynchronize(); return 0;",
    "used": "return device_bytes_used();",
    "leak": """
        char *device, *host = (char*)malloc(1 << 20);
        if (cudaMalloc(&device, 1 << 20)) EEXIT("no memory");
        memset(host, 1, 1 << 20);
        asm volatile("" : : "r"(host) : "memory");
        return 1;""",
    "leak_1gb": "void* p; return cudaMalloc(&p, 1ULL << 30);",
    "leak_200mb": "void* p; return cudaMalloc(&p, 200 << 20);",
    "leak_all_kinds": """
        void* p; size_t pitch; cudaStream_t stream; cudaEvent_t event;
        int failures = cudaMallocManaged(&p, 4 << 20) + cudaMallocHost(&p, 4 << 20);
        failures += cudaMallocPitch(&p, &pitch, 4096, 1024) + cudaMallocAsync(&p, 4 << 20, 0);
        failures += cudaStreamCreate(&stream) + cudaEventCreate(&event);
        failures += cudaHostRegister(malloc(1 << 20), 1 << 20, 0);
        #ifndef PLCUDA_CPU_DEVICE
        cudaArray_t array; cudaPitchedPtr cube; cudaGraph_t graph; cudaGraphExec_t executable;
        const auto format = cudaCreateChannelDesc<float>();
        failures += cudaMalloc3D(&cube, {1024, 64, 64});
        failures += cudaMallocArray(&array, &format, 1024, 1024);
        failures += cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        sleep_for<<<1, 1, 0, stream>>>(0);
        failures += cudaStreamEndCapture(stream, &graph) + cudaGraphInstantiate(&executable, graph);
        failures += cudaGraphLaunch(executable, stream);
        #endif
        failures += cudaEventRecord(event, stream);
        return failures + cudaEventSynchronize(event);""",
}


@pytest.fixture
def cases(db, device):
    db.define_cases("run(text) RETURNS bigint", CASES, KERNELS)


# The CPU device ends the call at a fault, where a GPU lets the function see it.
@pytest.mark.parametrize(
    "case, sqlstate, words",
    [
        ("illegal", "38000", "(failed on the GPU|kernel .store. failed).*illegal memory access"),
        ("illegal_checked", "38000", "(my kernel|kernel .store. failed.*): an illegal memory"),
        ("illegal_then_null", "38000", "illegal memory access"),
        ("bad_launch", "38000", r"kernel launch failed.*block \(5000, 1, 1\)"),
        ("assertion", "P0004", "device-side assert|line 8 of function body: assertion failed"),
        ("no_memory", "53200", "out of memory.*cudaMalloc could not provide 4398046511104"),
        ("no_memory_checked", "53200", "my buffer: out of memory"),
    ],
)
def test_a_fault_is_an_error_and_the_next_call_works(db, cases, case, sqlstate, words):
    error = db.error("SELECT run(%s)", case)
    assert error.sqlstate == sqlstate
    assert re.search(words, str(error), re.DOTALL)
    assert db.value("SELECT run('last_error')") == 0
    assert db.value("SELECT run('fine')") == 7


@pytest.mark.parametrize("case", ["bad_launch_handled", "no_memory_handled", "double_free"])
def test_a_failure_that_the_function_handles_is_no_error(db, cases, case):
    assert db.value("SELECT run(%s)", case) == 1
    worker = db.worker
    assert db.rows("SELECT run('last_error'), run('fine')") == [(0, 7)]
    assert db.worker == worker


def test_device_memory_is_zero_as_in_a_new_process(db, cases):
    assert db.rows("SELECT DISTINCT run('unzeroed') FROM generate_series(1, 1000)") == [(5,)]


def test_device_output_arrives_in_order(db, cases):
    db.run("SELECT run('output')")
    assert db.notices == ["before", "device 1", "after", "device 2"]


def test_a_returned_device_pointer_is_refused(db, device):
    db.define("f() RETURNS bytea", "void* p; cudaMalloc(&p, 8); return p;")
    assert "pointer to device memory" in str(db.error("SELECT f()"))


@pytest.mark.parametrize(
    "decl",
    [
        "__device__ int n = 5; __global__ void next(int* out) { *out = ++n; }",
        "__global__ void next(int* out) { static int n = 5; *out = ++n; }",
        """template <class T> __device__ T bump() { static T n = 5; return ++n; }
           __global__ void next(int* out) { *out = bump<int>(); }""",
    ],
)
def test_device_statics_start_fresh(db, device, decl):
    code = "int* p; cudaMallocHost(&p, 4); next<<<1, 1>>>(p); cudaDeviceSynchronize(); return *p;"
    db.define("f() RETURNS int", code, decl)
    assert db.value("SELECT f()") == 6
    worker = db.worker
    assert db.rows("SELECT DISTINCT f() FROM generate_series(1, 50)") == [(6,)]
    assert db.worker == worker


def test_constants_and_the_device_heap_start_fresh(db, device):
    db.define(
        "f(int) RETURNS int",
        """
        if (arg1) cudaMemcpyToSymbol(factor, &arg1, 4);
        int* p; cudaMallocHost(&p, 4); look<<<1, 1>>>(p); cudaDeviceSynchronize(); return *p;
        """,
        """
        __constant__ int factor = 3;
        __global__ void look(int* out) { *out = malloc(5 << 20) ? factor : -1; }
        """,
    )
    assert db.rows("SELECT f(9), f(0), f(0)") == [(9, 3, 3)]


@pytest.mark.gpu
def test_managed_variables_are_refused_without_managed_memory(db):
    db.define("f() RETURNS int", "return n;", "__managed__ int n;")
    assert "plcuda.managed_memory" in str(db.error("SELECT f()"))


def assert_bounded(db, call, times, total):
    db.run(f"SELECT {call}")
    worker, device = db.worker, db.value("SELECT run('used')")
    host = processes.status_bytes(worker, "VmRSS")
    assert db.value(f"SELECT sum({call}) FROM generate_series(1, {times})") == total
    assert db.worker == worker
    assert db.value("SELECT run('used')") - device < 64 << 20
    assert processes.status_bytes(worker, "VmRSS") - host < 64 << 20


@pytest.mark.unsanitized("own allocator")
def test_a_hundred_thousand_leaks_stay_bounded(db, cases):
    assert_bounded(db, "run('leak')", 100_000, 100_000)


def test_every_kind_of_allocation_is_reclaimed(db, cases):
    assert_bounded(db, "run('leak_all_kinds')", 200, 0)


@pytest.mark.gpu
def test_library_handles_are_reclaimed(db):
    db.define_cases("run(text) RETURNS bigint", CASES, KERNELS)
    db.define(
        "handles() RETURNS int",
        """
        cublasHandle_t blas; curandGenerator_t generator; cufftHandle plan;
        cusolverDnHandle_t solver; cusparseHandle_t sparse; float* numbers;
        int failures = cublasCreate(&blas);
        failures += cufftPlan1d(&plan, 1 << 18, CUFFT_C2C, 1);
        failures += cusolverDnCreate(&solver);
        failures += cusparseCreate(&sparse);
        failures += curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
        failures += cudaMalloc(&numbers, 4096);
        return failures + curandGenerateUniform(generator, numbers, 1024);
        """,
        "\n".join(
            f"#include <{h}.h>" for h in ["cublas_v2", "curand", "cufft", "cusolverDn", "cusparse"]
        ),
        "\n".join(
            f"#plcuda_library {n}" for n in ["cublas", "curand", "cufft", "cusolver", "cusparse"]
        ),
    )
    assert_bounded(db, "handles()", 100, 0)


def test_pooled_device_memory_is_given_back(db, cases):
    before = db.value("SELECT run('used')")
    assert db.value("SELECT run('leak_1gb')") == 0
    assert db.value("SELECT run('used')") - before < 64 << 20
    assert db.value("SELECT run('leak_200mb')") == 0
    assert db.value("SELECT run('used')") - before >= 200 << 20
    processes.wait_until(lambda: db.value("SELECT run('used')") - before < 64 << 20, 10)


def test_a_timeout_stops_a_running_kernel(db, cases):
    db.run("SELECT run('fine')")
    worker = db.worker
    db.run("SET statement_timeout = '300ms'")
    assert db.error("SELECT run('slow')").sqlstate == "57014"
    processes.wait_until(lambda: not processes.is_running(worker), 5)
    db.run("RESET statement_timeout")
    assert db.value("SELECT run('fine')") == 7


def test_a_worker_killed_inside_a_kernel_is_an_error(db, cases):
    db.run("SELECT run('fine')")
    worker = db.worker
    call = in_background(lambda: db.run("SELECT run('slow')"))
    time.sleep(0.3)
    os.kill(worker, signal.SIGKILL)
    with pytest.raises(psycopg.Error, match="signal 9"):
        call.result(10)
    assert db.value("SELECT run('fine')") == 7
