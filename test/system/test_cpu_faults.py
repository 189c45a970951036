"""What the CPU device says of a kernel's mistakes. A comment marks the line that it must name."""

import re

import pytest
from support import cases, program

KERNELS = """
#include <string_view>
struct Pair { int a, b; };
__device__ int table[4];
__global__ void store(int* cells, cl_long i) {
  cells[i + threadIdx.x] = 1;  // store
}
__global__ void last_thread_overruns(const int* cells, int* out) {
  *out = cells[get_global_id() + 1];  // load
}
__device__ __noinline__ void count(int* cell) {
  atomicAdd(cell, 1);  // atomic
}
__global__ void count_at(int* cells, int i) { count(cells + i); }
__global__ void copy(void* target, const void* source, int size) {
  memcpy(target, source, size);  // memcpy
}
__global__ void static_shared(int i) {
  __shared__ int cells[8], others[8];
  others[0] = cells[i] = 1;  // static_shared
}
__global__ void dynamic_shared(int i) {
  extern __shared__ int cells[];
  cells[i] = 1;  // dynamic_shared
}
__global__ void variable(int i) {
  table[i] = 1;  // variable
}
__global__ void own_heap(int i) {
  int* cells = new int[3];
  cells[i] = 1;  // own_heap
  delete[] cells;
}
__global__ void wide(const float4* in, float4* out) {
  *out = *in;  // wide
}
__global__ void shift(int* cell, int count) {
  *cell = 1u << count;  // shift
}
__global__ void cast(int* cell, float value) {
  *cell = (int)value;  // cast
}
__constant__ const int fixed[2] = {1, 2};
__global__ void divide(int* cell) {
  *cell = 7000 / *cell;  // divide
}
__device__ int descend(volatile int* above) {
  volatile int own[64]; own[0] = *above; return descend(own) + own[1];
}
__global__ void recurse(int* cell) { *cell = descend(cell); }
__global__ void insist(int block) {
  assert(blockIdx.x != block || threadIdx.y != 2);  // insist
}
__global__ void trap() {
  __trap();  // trap
}
__global__ void deadlock(int* out) {
  if (threadIdx.x % 32 < 16)
    __syncthreads();  // barrier
  else
    *out = __shfl_sync(0xffffffff, 1, 0);  // shuffle
}
__global__ void crossed_masks() {
  __syncwarp(threadIdx.x == 0 ? 3 : 7);
}
__global__ void outside_mask() {
  __syncwarp(1);  // outside_mask
}
"""

CASES = {
    "fine": "store<<<1, 1>>>(cells, 9); own_heap<<<1, 1>>>(2); return 7;",
    "wild": "store<<<1, 1>>>(nullptr, 4); return 0;",
    "wild_everywhere": "store<<<1000, 100>>>(nullptr, 4); return 0;",
    "divide": "divide<<<1, 1>>>(cells); return 0;",
    "recurse": "recurse<<<8, 1>>>(cells); return 0;",
    "insist": "insist<<<100, dim3(2, 3)>>>(77); return 0;",
    "trap": "trap<<<1, 1>>>(); return 0;",
    "deadlock": "deadlock<<<1, 64>>>(cells); return 0;",
    "crossed_masks": "crossed_masks<<<1, 3>>>(); return 0;",
    "outside_mask": "outside_mask<<<1, 2>>>(); return 0;",
    "past_the_end": "store<<<1, 1>>>(cells, 10); return 0;",
    "before_the_start": "store<<<1, 1>>>(cells, -1); return 0;",
    "past_a_large_one": "cudaMalloc(&cells, 1 << 20); store<<<1, 1>>>(cells, 1 << 18); return 0;",
    "past_managed": "cudaMallocManaged(&cells, 12); store<<<1, 1>>>(cells, 3); return 0;",
    "past_an_argument": "store<<<1, 1>>>((int*)arg1, 5); return 0;",
    "one_thread": "last_thread_overruns<<<2, 5>>>(cells, cells); return 0;",
    "atomic": "count_at<<<1, 1>>>(cells, 10); return 0;",
    "memcpy": "copy<<<1, 1>>>(cells, cells + 6, 20); return 0;",
    "freed": "int* p; cudaFree(cells); cudaMalloc(&p, 40); store<<<1, 1>>>(cells, 1); return 0;",
    "host_stack": "int own; store<<<1, 1>>>(&own, 0); return own;",
    "host_heap": "store<<<1, 1>>>((int*)malloc(4), 0); return 0;",
    "static_shared": "static_shared<<<1, 1>>>(8); return 0;",
    "dynamic_shared": "dynamic_shared<<<1, 1, 16>>>(4); return 0;",
    "variable": "variable<<<1, 1>>>(-1); return 0;",
    "own_heap": "own_heap<<<1, 1>>>(3); return 0;",
    "misaligned": "wide<<<1, 1>>>((float4*)(cells + 1), (float4*)cells); return 0;",
    "host_reads": "return cells[2];  // host",
    "shift": "shift<<<1, 1>>>(cells, 32); return 0;",
    "cast": "cast<<<1, 1>>>(cells, 1e10f); return 0;",
    "const_symbol": "return cudaMemcpyToSymbol(fixed, arg1, 8);  // const_symbol",
}

BODY = program("int* cells; cudaMalloc(&cells, 40);" + cases(**CASES), KERNELS)


def with_lines(words):
    """Replaces each {name} by the line that is marked with it."""

    def line_of(match):
        (number,) = [n for n, s in enumerate(BODY.split("\n"), 1) if s.endswith(f"// {match[1]}")]
        return f"at line {number} of function body"

    return re.sub(r"{(\w+)}", line_of, words)


def check(db, case, words):
    db.define_body("run(text) RETURNS int", BODY)
    assert db.value("SELECT run('fine')") == 7
    error = db.error("SELECT run(%s)", case)
    assert [part for part in map(with_lines, words) if part not in str(error)] == [], str(error)
    assert error.sqlstate == ("P0004" if case == "insist" else "38000")
    assert db.value("SELECT run('fine')") == 7


ALWAYS = {
    "wild_everywhere": ['kernel "store" failed {store}'],
    "divide": ['kernel "divide" failed {divide}: integer division by zero'],
    "recurse": ['kernel "recurse" failed', "stack overflow"],
    "insist": ["{insist}: assertion failed: blockIdx.x", "thread (0, 2, 0) of block (77, 0, 0)"],
    "trap": ["{trap}: __trap was called"],
    "deadlock": [
        'kernel "deadlock" failed: deadlock at a barrier',
        "Thread 0 and 31 more wait in __syncthreads {barrier}.",
        "Thread 16 and 15 more wait in a shuffle with mask 0xffffffff {shuffle}.",
    ],
    "crossed_masks": ["deadlock", "Thread 0 waits in __syncwarp with mask 0x00000003"],
    "outside_mask": ["{outside_mask}", "The lane is 1 and the mask 0x00000001"],
    "misaligned": ["{wide}", "misaligned"],
    "const_symbol": ["a const variable was the target of cudaMemcpyToSymbol {const_symbol}"],
}

WRITE = "{store}: out-of-bounds write of 4 bytes"

WITH_DEBUG = {
    "wild": [WRITE, "0x10, outside all device memory"],
    "past_the_end": [WRITE, "offset 40 of a device allocation of 40 bytes"],
    "before_the_start": [WRITE, "offset -4 of a device allocation of 40 bytes"],
    "past_a_large_one": [WRITE, "offset 1048576 of a device allocation of 1048576 bytes"],
    "past_managed": [WRITE, "offset 12 of a pinned or managed allocation of 12 bytes"],
    "past_an_argument": [WRITE, "offset 20 of an argument"],
    "one_thread": ["{load}: out-of-bounds read", "thread (4, 0, 0) of block (1, 0, 0)"],
    "atomic": ['kernel "count_at" failed {atomic}: out-of-bounds'],
    "memcpy": ["{memcpy}: out-of-bounds read of 20 bytes", "offset 24"],
    "freed": [WRITE, "offset 4 of a freed allocation"],
    "host_stack": [WRITE, "cannot use the host's stack or heap"],
    "host_heap": [WRITE, "cannot use the host's stack or heap"],
    "static_shared": ["{static_shared}: out-of-bounds index 8", "'int [8]'"],
    "dynamic_shared": ["{dynamic_shared}", "offset 16 of dynamic shared memory of 16 bytes"],
    "variable": ["{variable}: out-of-bounds index -1"],
    "own_heap": ["{own_heap}", "offset 12 of a heap block of 12 bytes"],
    "shift": ["{shift}: a shift by"],
    "cast": ["{cast}: a cast of"],
    "host_reads": ["host code made an illegal read of 4 bytes {host}", "Use cudaMemcpy"],
}


@pytest.mark.parametrize("case", ALWAYS)
def test_faults(cpu, case):
    check(cpu, case, ALWAYS[case])


def test_an_illegal_access_points_to_the_checks(cpu):
    check(cpu, "wild", ["{store}: an illegal memory access", "address is 0x10", "plcuda.debug"])


@pytest.mark.parametrize("case", ALWAYS | WITH_DEBUG)
@pytest.mark.unsanitized("debug checks")
def test_faults_in_a_debug_build(cpu, case):
    cpu.run("SET plcuda.debug = on")
    check(cpu, case, (ALWAYS | WITH_DEBUG)[case])


@pytest.mark.unsanitized("debug checks")
def test_checked_and_unchecked_calls_take_turns_in_one_worker(cpu):
    cpu.define_body("run(text) RETURNS int", BODY)
    workers = set()
    for debug in [False, True, True, False, True]:
        cpu.run(f"SET plcuda.debug = {debug}")
        assert cpu.value("SELECT run('fine')") == 7
        workers.add(cpu.worker)
    assert len(workers) == 1
    assert "offset 40" in str(cpu.error("SELECT run('past_the_end')"))


@pytest.mark.thrust
@pytest.mark.unsanitized("debug checks")
def test_thrusts_memory_is_checked_as_device_memory(cpu):
    cpu.run("SET plcuda.debug = on")
    cpu.define(
        "f(in_kernel int, in_functor int) RETURNS int",
        """thrust::device_vector<int> values(4, 1);
           store<<<1, 1>>>(thrust::raw_pointer_cast(values.data()), arg1);
           int* raw; cudaMalloc(&raw, 16);
           thrust::copy(values.begin(), values.end(), thrust::device_pointer_cast(raw));
           thrust::for_each_n(thrust::device, raw, 1, [=] __device__ (int) { raw[arg2] += 1; });
           return thrust::reduce(thrust::device, raw, raw + 4);""",
        """#include <thrust/device_vector.h>
           #include <thrust/execution_policy.h>
           #include <thrust/reduce.h>
           __global__ void store(int* cells, int i) { cells[i] = 5; }""",
    )
    assert cpu.value("SELECT f(3, 3)") == 9
    for query in ["SELECT f(4, 3)", "SELECT f(3, 4)"]:
        assert "offset 16 of a device allocation of 16 bytes" in str(cpu.error(query))


@pytest.mark.parametrize(
    "decl, code, words",
    [
        ("__global__ void k() {}", "k();", 'kernel "k" was called without <<<...>>> at line 5'),
        ("void k() {}", "k<<<1, 2>>>();", "a function that is not __global__ at line 5"),
        (
            "__global__ void k() { threadIdx.x = 9; __syncthreads(); }",
            "k<<<1, 2>>>();",
            "threadIdx was changed",
        ),
        ("", "__syncthreads();", "host code called a device function at line 5"),
        ("__global__ void k() { throw 1; }", "k<<<9, 1>>>();", "uncaught exception of type int"),
        ('__global__ void k() { EEXIT("stop"); }', "k<<<9, 1>>>();", 'kernel "k" failed'),
        ("__global__ void k() { exit(1); }", "k<<<9, 1>>>();", "exit was called"),
    ],
)
def test_what_nvcc_would_refuse_fails_cleanly(db, decl, code, words):
    db.use_device("cpu").define("f() RETURNS int", code, decl)
    assert words in str(db.error("SELECT f()"))
