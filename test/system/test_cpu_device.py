"""Choosing the CPU device, what it leaves to a GPU, and how it uses the machine."""

import os

import psycopg
import pytest
from support import Session, dump_and_restore, in_background, program

from tools import processes
from tools.cluster import PROJECT, temporary_cluster
from tools.gpu import gpu_description

DOT_PRODUCT = (PROJECT / "examples/dot_product.sql").read_text()
DOT = "SELECT gpu_dot_product('{1,2,3}', '{4,5,6}')"
ANNOUNCEMENT = "no NVIDIA GPU found: PL/CUDA functions run on the CPU device"
IS_CPU = "#ifdef PLCUDA_CPU_DEVICE\nreturn true;\n#endif\nreturn false;"
CORES = len(os.sched_getaffinity(0))


def test_auto_is_the_default_and_says_when_it_takes_the_cpu(db, connect, cluster):
    db.define("is_cpu() RETURNS bool", IS_CPU)
    assert db.value("SELECT boot_val FROM pg_settings WHERE name = 'plcuda.device_type'") == "auto"
    expected = [] if gpu_description() else [ANNOUNCEMENT]
    for session in (connect(), connect()):
        session.use_device("auto")
        for _ in range(2):
            assert session.value("SELECT is_cpu()") == (not gpu_description())
        assert session.notices == expected
        log = cluster.log.read_text().splitlines()
        ours = f"[{session.pid}] LOG:  "
        assert [line.partition(ours)[2] for line in log if ours in line] == expected


@pytest.mark.toolkit
def test_a_change_of_device_takes_effect_at_the_next_call(db):
    db.define("is_cpu() RETURNS bool", IS_CPU)
    answers = [db.use_device(name).value("SELECT is_cpu()") for name in ["cpu", "gpu", "cpu"]]
    assert answers == [True, False, True]
    assert db.notices == []


@pytest.mark.gpu
def test_a_gpu_that_cuda_cannot_use_is_an_error(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with temporary_cluster({"plcuda.device_type": "auto"}) as cluster:
        db = Session(cluster.connect(), "public")
        db.run(DOT_PRODUCT)
        assert db.error(DOT).diag.message_primary == "no GPU found"
        db.close()


def test_it_needs_nothing_of_the_toolkit(cpu):
    cpu.run("SET plcuda.cuda_home = '/nowhere'; SET plcuda.device_id = 3")
    cpu.run(DOT_PRODUCT)
    assert cpu.value(DOT) == 32
    with open(f"/proc/{cpu.worker}/maps") as maps:
        assert "libcuda" not in maps.read()
    cpu.run("RESET plcuda.device_id")


# Feature, directives, declarations, host code.
GPU_ONLY = [
    ("cuBLAS", "#plcuda_library cublas", "#include <cublas_v2.h>", "cublasCreate(nullptr);"),
    (
        "cuRAND",
        "#plcuda_library curand",
        'extern "C" int curandGetVersion(int*);',
        "curandGetVersion(0);",
    ),
    ("CUB", "", "#include <cub/cub.cuh>\ncub::BlockReduce<int, 32>* p;", ""),
    ("tensor cores", "", "#include <mma.h>\nusing namespace nvcuda::wmma;", ""),
    (
        "cooperative groups",
        "",
        """#include <cooperative_groups.h>
           __global__ void k() { cooperative_groups::this_thread_block().sync(); }""",
        "",
    ),
    (
        "inline PTX",
        "",
        """#define LANE(n) asm volatile("mov.u32 %0, %%laneid;" : "=r"(n))
           __global__ void k(unsigned* out) { unsigned n; LANE(n); *out = n; }""",
        "k<<<1, 1>>>(nullptr);",
    ),
    (
        "inline PTX",
        "",
        '__global__ void k(float* x) { asm("ex2.approx.f32 %0, %1;" : "=f"(*x) : "f"(*x)); }',
        "k<<<1, 1>>>(nullptr);",
    ),
    ("CUDA graphs", "", "", "cudaGraph_t graph; cudaGraphCreate(&graph, 0);"),
    ("textures", "", "__global__ void k(cudaTextureObject_t t) { tex1Dfetch<int>(t, 0); }", ""),
    ("the CUDA driver API", "#plcuda_library cuda", "#include <cuda.h>", "cuInit(0);"),
]


@pytest.mark.parametrize("feature, directives, decl, code", GPU_ONLY, ids=[f[0] for f in GPU_ONLY])
def test_what_needs_a_gpu_can_be_created_and_says_so(cpu, feature, directives, decl, code):
    cpu.define("f() RETURNS int", code, decl, directives)
    error = cpu.error("SELECT f()")
    assert error.sqlstate == "0A000"
    assert f"needs a GPU for {feature}" in error.diag.message_primary
    assert cpu.notices == [error.diag.message_primary]


def test_a_mistake_is_not_taken_for_want_of_a_gpu(db):
    with pytest.raises(psycopg.errors.SyntaxError, match="'nope' was not declared"):
        db.use_device("cpu").define("f() RETURNS int", "int cudaGraphs = 1; return nope;")


def test_what_needs_a_gpu_can_be_dumped_and_restored(db, cluster):
    _, directives, decl, code = GPU_ONLY[0]
    body = program(code, decl, directives)
    for name in ("laptop", "other_laptop"):
        db.run(f"CREATE DATABASE {name}")
        db.run(f"ALTER DATABASE {name} SET plcuda.device_type = cpu")
    with cluster.connect("laptop") as laptop:
        laptop.execute("CREATE EXTENSION plcuda")
        laptop.execute(f"CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS $${body}$$")
    dump_and_restore(cluster, "laptop", "other_laptop")
    with cluster.connect("other_laptop") as other:
        assert other.execute("SELECT prosrc FROM pg_proc WHERE proname = 'f'").fetchone() == (body,)


def test_a_function_can_have_a_path_of_its_own_for_the_cpu(cpu):
    cpu.define(
        "f() RETURNS int",
        """asm volatile("nop");
           #ifndef PLCUDA_CPU_DEVICE
           cublasCreate(nullptr);
           #endif
           return 1;""",
        """#ifndef PLCUDA_CPU_DEVICE
           #include <cublas_v2.h>
           #endif
           __global__ void k() { asm volatile("" ::: "memory"); }""",
        "#plcuda_library cublas",
    )
    assert (cpu.value("SELECT f()"), cpu.notices) == (1, [])


def test_code_for_one_architecture_draws_a_warning(cpu):
    cpu.define("f() RETURNS int", "", "__global__ void k() {\n#if __CUDA_ARCH__ >= 800\n#endif\n}")
    assert cpu.notices == ["__CUDA_ARCH__ is not defined on the CPU device, even in a kernel"]


@pytest.mark.thrust
def test_asking_for_nvcc_beside_thrust_draws_a_warning(db):
    decl = "#include <thrust/version.h>\n#ifdef __CUDACC__\n#endif"
    db.use_device("cpu").define("f() RETURNS int", "", decl)
    (warning,) = db.notices
    assert warning.startswith("__CUDACC__ is not defined on the CPU device")


def test_macros_cannot_swell_the_source_without_limit(db):
    macros = [f"#define M{n} " + f"M{n - 1} " * 10 for n in range(1, 6)]
    decl = "\n".join([f"#define M0 {'x' * 1000}", *macros, "M5"])
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="more than 64 MB"):
        db.use_device("cpu").define("f() RETURNS int", "", decl)


def test_managed_variables_are_ordinary_ones(cpu):
    cpu.define(
        "f() RETURNS int",
        "n += 2; twice<<<1, 1>>>(); cudaDeviceSynchronize(); return n;",
        "__device__ __managed__ int n = 1; __global__ void twice() { n *= 2; }",
    )
    assert cpu.rows("SELECT f(), f()") == [(6, 6)]


MACHINE = """
#include <unistd.h>
#include <set>
#include <thread>
#include <vector>
__global__ void find_stacks(cl_long* places, bool waits) {
  volatile int own = 0;
  places[threadIdx.x] = (cl_long)&own;
  if (waits) __syncthreads();
}
__global__ void name_thread(cl_long* names) {
  __shared__ int own;
  names[blockIdx.x] = (cl_long)&own;
  for (const cl_long start = clock64(); clock64() - start < 2000000;) {}
}
__global__ void meet(int* arrived) {
  if (threadIdx.x == 0) atomicAdd(arrived, 1);
  while (threadIdx.x == 0 && atomicAdd(arrived, 0) < gridDim.x) __nanosleep(1000000);
}
__global__ void finish_last(int* count) {
  while (blockIdx.x == 0 && atomicAdd(count, 0) < gridDim.x - 1) {}
  atomicAdd(count, 1);
}
__global__ void count(int* total) {
  extern __shared__ int ones[];
  ones[threadIdx.x] = 1;
  const int sum = pgstromTotalSum(ones, blockDim.x);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}
__global__ void spin(volatile int* flag) { while (!*flag) {} }
static int stacks(bool waits) {
  cl_long* places; cudaMallocHost(&places, 1024 * 8);
  find_stacks<<<1, 1024>>>(places, waits);
  return std::set(places, places + 1024).size();
}
"""

CELLS = "int* cells; cudaMallocHost(&cells, 4);"


@pytest.fixture
def machine(cpu):
    bodies = {
        "without_waits": "return stacks(false);",
        "with_waits": "return stacks(true);",
        "threads_used": """cl_long* names; cudaMallocHost(&names, 8 * 500);
                    name_thread<<<500, 1>>>(names); return std::set(names, names + 500).size();""",
        "meet": f"{CELLS} meet<<<2000, 1024>>>(cells); return 0;",
        "first_block_last": f"{CELLS} finish_last<<<100000, 1>>>(cells); return *cells;",
        "full_blocks": f"{CELLS} count<<<200, 1024, 4096>>>(cells); return *cells;",
        "from_threads": f"""{CELLS} std::vector<std::thread> threads;
                    for (int i = 0; i < 4; i++) threads.emplace_back([=] {{
                      for (int j = 0; j < 50; j++) count<<<5, 100, 400>>>(cells);
                    }});
                    for (auto& thread : threads) thread.join();
                    return *cells;""",
        "spin": f"{CELLS} spin<<<64, 1>>>(cells); return 0;",
    }
    cpu.define_cases("run(text) RETURNS int", bodies, MACHINE)
    return cpu


def test_only_threads_that_wait_get_stacks_of_their_own(machine):
    assert machine.rows("SELECT run('without_waits'), run('with_waits')") == [(1, 1024)]


def test_blocks_run_side_by_side_on_the_cores(machine):
    assert min(CORES, 20) <= machine.value("SELECT run('threads_used')") <= CORES


def test_a_polling_block_does_not_hold_up_those_behind_it(machine):
    assert machine.value("SELECT run('first_block_last')") == 100_000


def test_blocks_that_can_never_all_start_draw_a_notice(machine):
    call = in_background(lambda: machine.run("SELECT run('meet')"))
    try:
        processes.wait_until(lambda: machine.notices, 120)
    finally:
        machine.connection.cancel()
    assert isinstance(call.exception(10), psycopg.errors.QueryCanceled)
    (notice,) = machine.notices
    assert notice.startswith('kernel "meet" may be waiting for blocks that cannot start')


def test_host_threads_can_launch_at_once(machine):
    assert machine.rows("SELECT run('from_threads'), run('from_threads')") == [(100_000, 100_000)]


def test_stacks_do_not_count_against_the_memory_limit(machine):
    machine.run("SET plcuda.host_memory_limit = '64MB'")
    assert machine.value("SELECT run('full_blocks')") == 204_800
    worker = machine.worker
    query = "SELECT DISTINCT run('full_blocks') FROM generate_series(1, 10)"
    assert (machine.value(query), machine.worker) == (204_800, worker)


def test_an_endless_kernel_can_be_stopped(machine):
    machine.run("SELECT run('full_blocks')")
    worker = machine.worker
    machine.run("SET statement_timeout = '200ms'")
    assert machine.error("SELECT run('spin')").sqlstate == "57014"
    assert not processes.is_running(worker)


def test_shared_memory_is_no_reason_to_reload_a_function(cpu):
    cpu.define(
        "f() RETURNS int",
        "k<<<4, 4, 4>>>(); return 1;",
        """extern __shared__ int dynamic[];
           __global__ void k() {
             __shared__ volatile int s[4];
             s[threadIdx.x] = atomicAdd(dynamic, 0) + *SHARED_WORKMEM(int); __syncthreads();
           }""",
    )
    cpu.run("SELECT f()")
    with open(f"/proc/{cpu.worker}/maps") as maps:
        assert "plcuda-module" in maps.read()
