"""#plcuda_concurrent: calls overlap in the shared worker, and one's fault is not another's."""

import psycopg
import pytest
from images import TOTAL, TOTAL_KERNELS
from sharing import Gate, activity, define_workloads, server_processes, start_call
from stores import create_store, empty_database, series
from support import DEVICE_TYPES, in_background

from tools import processes

CONCURRENT = "#plcuda_concurrent"


@pytest.fixture
def peers(device, connect):
    define_workloads(device)
    return lambda count: [connect().use_device(device.device_type) for _ in range(count)]


def shared_workers(db):
    return {pid for (pid,) in activity(db, "worker_pid", "worker_type = 'shared'")}


def test_connections_share_one_process_and_overlap_in_it(device, peers, cluster):
    callers, gate = peers(6), Gate(cluster)
    calls = [start_call(db, "together", "pid", gate=gate) for db in callers]
    gate.wait_for(6)
    gate.open()
    (pid,) = {call.result(30) for call in calls}
    assert pid in shared_workers(device)
    assert [db.worker for db in callers] == [None] * 6


def test_kernels_of_different_calls_overlap(device, connect, cluster):
    """One kernel runs until the host code of its call has seen another call's kernel end."""
    device.define(
        "outlast(gate text, waits bool) RETURNS bool",
        """volatile int* flag;
           plcuda::check(cudaMallocHost((void**)&flag, 2 * sizeof(int)));
           if (!waits) {
             await<<<1, 1>>>(flag, 0);
             plcuda::check(cudaDeviceSynchronize());
             return true;
           }
           await<<<1, 1>>>(flag, 20000);
           close(open(plcuda::format("%s.runs", gate).c_str(), O_WRONLY | O_CREAT, 0600));
           for (int i = 0; i < 4000 && access(gate.c_str(), F_OK) != 0; i++) usleep(5000);
           flag[0] = 1;
           plcuda::check(cudaDeviceSynchronize());
           return flag[1];"""
        if device.device_type == "gpu"
        else """int* seen;
           plcuda::check(cudaMallocHost(&seen, sizeof(int)));
           await_file<<<1, 1>>>(gate.c_str(), plcuda::format("%s.runs", gate).c_str(), waits, seen);
           return *seen;""",
        """#include <fcntl.h>
           #include <unistd.h>
           __global__ void await(volatile int* flag, int milliseconds) {
             for (int i = 0; i < milliseconds && !flag[0]; i++) __nanosleep(1000000);
             flag[1] = flag[0];
           }
           __global__ void await_file(const char* gate, const char* runs, bool waits, int* seen) {
           #ifndef __NVCC__
             if (waits) close(open(runs, O_WRONLY | O_CREAT, 0600));
             for (int i = 0; waits && i < 4000 && access(gate, F_OK) != 0; i++) usleep(5000);
             *seen = !waits || access(gate, F_OK) == 0;
           #endif
           }""",
        CONCURRENT,
    )
    gate, other = Gate(cluster), connect().use_device(device.device_type)
    other.run("SELECT outlast('', false)")
    waiting = in_background(lambda: device.value("SELECT outlast(%s, true)", gate.path))
    processes.wait_until(gate.file.with_suffix(".runs").exists)
    assert other.value("SELECT outlast('', false)")
    gate.open()
    assert waiting.result(30)


def test_more_callers_than_lanes_all_get_their_own_answers(device, peers):
    device.define(
        "scaled(x real[], tag text, OUT y real[], OUT label text) STRICT",
        """auto v = x.device();
           const float factor = x[0];
           plcuda::for_each(v.size(), [=] __device__ (size_t i) { v[i] *= factor; });
           y = x;
           label = plcuda::format("%s %g", tag, plcuda::reduce(v, 0.0));
           (void)*(volatile char*)malloc(999);""",
        directives=CONCURRENT,
    )
    query = """SELECT bool_and(y = ARRAY[n * n, n * i]::real[] AND label = n || ' ' || n * (n + i))
               FROM (SELECT %s::int AS n) given, generate_series(1, 200) AS i,
                    scaled(ARRAY[n, i], n::text)"""
    callers = peers(40)
    calls = [in_background(lambda db=db, n=n: db.value(query, n)) for n, db in enumerate(callers)]
    assert [call.result(120) for call in calls] == [True] * 40
    assert {db.worker for db in callers} == {None}


def test_each_database_has_its_own(db, cluster):
    define_workloads(db)
    with empty_database(cluster) as other:
        other.run("CREATE EXTENSION plcuda")
        define_workloads(other)
        assert other.value("SELECT together('pid')") != db.value("SELECT together('pid')")


def test_output_goes_to_its_own_caller(peers, cluster):
    callers, gate = peers(3), Gate(cluster)
    calls = [start_call(db, "together", "chatty", n, gate) for n, db in enumerate(callers)]
    gate.wait_for(3)
    gate.open()
    for n, (db, call) in enumerate(zip(callers, calls, strict=True)):
        assert call.result(30) == n
        assert db.notices == [f"before {n}", f"after {n}", "done"]


@pytest.mark.parametrize("what", ["error", "eexit"])
def test_an_ordinary_error_disturbs_nobody(device, peers, cluster, what):
    (other,), gate = peers(1), Gate(cluster)
    bystander = start_call(other, "together", "echo", 5, gate)
    gate.wait_for(1)
    assert "no 3" in str(device.error("SELECT together(%s, 3)", what))
    assert device.value("SELECT together('null')") is None
    gate.open()
    assert (bystander.result(30), gate.runs, device.worker) == (5, 1, None)


@pytest.mark.parametrize(
    "what, words",
    [
        ("segfault", "segmentation fault"),
        ("overflow", "stack overflow"),
        ("illegal", "illegal memory access"),
        ("killed", "signal 9"),
    ],
)
def test_only_the_call_that_crashes_fails(device, peers, cluster, what, words):
    callers, gate = peers(4), Gate(cluster)
    calls = [start_call(db, "together", "chatty", n, gate) for n, db in enumerate(callers)]
    gate.wait_for(4)
    assert words in str(device.error("SELECT together(%s)", what))
    gate.wait_for(8)
    gate.open()
    assert [call.result(60) for call in calls] == [0, 1, 2, 3]
    assert callers[1].notices == ["before 1", "after 1", "done"]
    assert device.value("SELECT together('pid')") in shared_workers(device)


@pytest.mark.unsanitized("memory limit")
def test_a_call_that_takes_all_memory_fails_alone(connect, cluster):
    hog, other = define_workloads(connect()), connect()
    for db in (hog, other):
        db.use_device("cpu").run("SET plcuda.host_memory_limit = '256MB'")
    gate = Gate(cluster)
    bystander = start_call(other, "together", "echo", 5, gate)
    gate.wait_for(1)
    assert hog.error("SELECT together('endless_malloc')").sqlstate == "53200"
    gate.open()
    assert bystander.result(60) == 5


def test_one_calls_memory_does_not_change_anothers_answer(connect, cluster):
    hog, other = define_workloads(connect()), connect()
    for db in (hog, other):
        db.use_device("cpu").run("SET plcuda.host_memory_limit = '450MB'")
    code = "void* p; return cudaMalloc(&p, 200 << 20) == cudaSuccess;"
    other.define("fits() RETURNS bool", code, directives=CONCURRENT)
    gate = Gate(cluster)
    holding = start_call(hog, "together", "memory", 300, gate)
    processes.wait_until(lambda: activity(other, "1", "device_memory >> 20 >= 300"))
    assert other.value("SELECT fits()")
    gate.open()
    assert holding.result(30) == 300


def test_one_call_cannot_lower_anothers_shared_memory(device, connect, cluster):
    device.define(
        "with_shared(bytes int, gate text) RETURNS int",
        """const auto allowance = cudaFuncAttributeMaxDynamicSharedMemorySize;
           plcuda::check(cudaFuncSetAttribute(k, allowance, bytes));
           close(open(plcuda::format("%s.runs", gate).c_str(), O_WRONLY | O_CREAT, 0600));
           for (int i = 0; i < 6000 && access(gate.c_str(), F_OK) != 0; i++) usleep(5000);
           k<<<1, 1, bytes>>>();
           return bytes;""",
        "#include <fcntl.h>\n#include <unistd.h>\n__global__ void k() {}",
        CONCURRENT,
    )
    other, gate, open_gate = connect().use_device(device.device_type), Gate(cluster), Gate(cluster)
    large = in_background(lambda: other.value("SELECT with_shared(90000, %s)", gate.path))
    processes.wait_until(gate.file.with_suffix(".runs").exists)
    open_gate.open()
    assert device.value("SELECT with_shared(50000, %s)", open_gate.path) == 50000
    gate.open()
    assert large.result(30) == 90000


def test_a_call_that_is_run_again_gets_its_arguments_as_they_were(device, peers, cluster):
    device.define(
        "spoil(x int[], gate text) RETURNS int",
        """x[0] += 1;
           close(open(plcuda::format("%s.runs", gate).c_str(), O_WRONLY | O_CREAT, 0600));
           for (int i = 0; i < 6000 && access(gate.c_str(), F_OK) != 0; i++) usleep(5000);
           return x[0];""",
        "#include <fcntl.h>\n#include <unistd.h>",
        CONCURRENT,
    )
    (direct, submitter), gates = peers(2), [Gate(cluster), Gate(cluster)]
    call = in_background(lambda: direct.value("SELECT spoil('{1}', %s)", gates[0].path))
    submitted = submitter.value("SELECT plcuda.submit('spoil', '{1}', %s::text)", gates[1].path)
    processes.wait_until(lambda: all(gate.file.with_suffix(".runs").exists() for gate in gates))
    device.error("SELECT together('segfault')")
    for gate in gates:
        gate.open()
    assert call.result(60) == submitter.value("SELECT plcuda.result(%s, 0)", submitted) == 2


@pytest.mark.parametrize("action", ["pg_cancel_backend", "pg_terminate_backend"])
def test_a_call_that_has_to_be_killed_takes_no_other_with_it(device, peers, cluster, action):
    (victim, other), gate, never = peers(2), Gate(cluster), Gate(cluster)
    bystander = start_call(other, "together", "echo", 5, gate)
    doomed = start_call(victim, "together", "echo", gate=never)
    gate.wait_for(1)
    never.wait_for(1)
    device.run(f"SELECT {action}(%s)", victim.pid)
    assert isinstance(doomed.exception(10), psycopg.OperationalError)
    gate.wait_for(2)
    gate.open()
    assert (bystander.result(60), never.runs) == (5, 1)


def test_a_cancelled_call_that_ends_soon_costs_no_restart(device, peers, cluster):
    (victim,), gate = peers(1), Gate(cluster)
    worker = device.value("SELECT together('pid')")
    cancelled = start_call(victim, "together", "chatty", gate=gate)
    gate.wait_for(1)
    victim.connection.cancel()
    assert cancelled.exception(10).sqlstate == "57014"
    gate.open()
    processes.wait_until(lambda: not activity(device, "1", "state = 'stopping'"))
    assert victim.value("SELECT together('pid')") == worker
    assert victim.notices == ["before 0"]


def test_it_reads_stores(device, connect):
    decl = f"#include <unistd.h>\n{TOTAL_KERNELS}"
    device.define("total(reggstore, int = 0, text = NULL) RETURNS bigint", TOTAL, decl, CONCURRENT)
    create_store(device, "t", "i int", rows=series(1000))
    callers = [connect().use_device(device.device_type) for _ in range(5)]
    for total in [500500, 500501]:
        calls = [in_background(lambda db=db: db.value("SELECT total('t')")) for db in callers]
        assert [call.result(60) for call in calls] == [total] * 5
        device.run("INSERT INTO t VALUES (1)")
    assert device.error("SELECT total('t', 1)").sqlstate == "38000"


def test_work_on_a_calls_own_streams_is_waited_for(device):
    device.define(
        "late(destroys bool) RETURNS int[]",
        """auto result = plcuda::make_array<int>(1);
           cudaStream_t stream;
           plcuda::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
           slowly<<<1, 1, 0, stream>>>(result.device().data());
           if (destroys) cudaStreamDestroy(stream);
           return result;""",
        """__global__ void slowly(int* cell) {
             for (int i = 0; i < 50; i++) __nanosleep(1000000);
             *cell = 7;
           }""",
        CONCURRENT,
    )
    assert device.rows("SELECT late(false), late(true)") == [([7], [7])]


def test_an_idle_shared_worker_exits(db):
    define_workloads(db).run("SET plcuda.idle_timeout = '100ms'")
    db.run("SET plcuda.host_memory_limit = '999MB'")  # For a worker that no other test has used.
    worker = db.value("SELECT together('pid')")
    processes.wait_until(lambda: not processes.is_running(worker))
    assert db.value("SELECT together('pid')") != worker


@pytest.mark.parametrize("busy", [False, True])
def test_a_leaking_shared_worker_is_replaced(db, connect, cluster, busy):
    gate = Gate(cluster)
    if busy:
        call = start_call(define_workloads(connect()), "together", "echo", 5, gate)
        gate.wait_for(1)
    db.define(
        "leak() RETURNS int",
        "memset(mmap(0, 1 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 1 << 20);"
        "return getpid();",
        "#include <sys/mman.h>\n#include <unistd.h>",
        CONCURRENT,
    )
    worker = db.value("SELECT leak()")
    db.run("SELECT leak() FROM generate_series(1, 600)")
    processes.wait_until(lambda: db.value("SELECT leak() FROM pg_sleep(0.05)") != worker)
    gate.open()
    assert db.worker is None
    assert not busy or (call.result(30), gate.runs) == (5, 1)


@pytest.mark.parametrize("device_type", DEVICE_TYPES)
@pytest.mark.parametrize(
    "decl, code, named",
    [
        ("int counter;", "return ++counter;", "counter"),
        ("", "static int counter; return ++counter;", "counter"),
        ("thread_local int counter;", "return ++counter;", "counter"),
        (
            "__device__ int counter; __global__ void k() { atomicAdd(&counter, 1); }",
            "k<<<1, 1>>>(); return 0;",
            "counter",
        ),
        (
            "__global__ void k() { static int counter; atomicAdd(&counter, 1); }",
            "k<<<1, 1>>>(); return 0;",
            "counter",
        ),
        (
            "__device__ const int* kept; __global__ void k(const int** p) { *p = kept++; }",
            "k<<<1, 1>>>(nullptr); return 0;",
            "kept",
        ),
        ("", 'return setenv("A", "1", 1);', "setenv"),
        ("", "return rand();", "rand"),
    ],
)
def test_a_broken_promise_is_refused(db, device_type, decl, code, named):
    with pytest.raises(psycopg.errors.InvalidFunctionDefinition, match=f'"{named}"'):
        db.use_device(device_type).define("f() RETURNS int", code, decl, CONCURRENT)


def test_a_promise_that_was_not_checked_at_creation_is_checked_at_the_call(db):
    db.run("SET check_function_bodies = off")
    db.define("f() RETURNS int", "static int n; return ++n;")
    db.define("g() RETURNS int", "static int n; return ++n;", directives=CONCURRENT)
    assert db.value("SELECT f()") == 1
    assert db.error("SELECT g()").sqlstate == "42P13"
    assert db.error("SELECT plcuda.submit('g')").sqlstate == "42P13"


def test_it_cannot_be_persistent(db):
    with pytest.raises(psycopg.errors.InvalidFunctionDefinition, match="both"):
        db.define("f() RETURNS int", "return 1;", directives=f"{CONCURRENT}\n#plcuda_persistent")


@pytest.mark.thrust
def test_constants_shared_memory_and_thrust_are_no_statics(device):
    device.define(
        "sorted(x int[]) RETURNS int[]",
        """auto v = x.device();
           shift<<<1, v.size(), v.size() * sizeof(int)>>>(v.data());
           thrust::sort(thrust::device, v.begin(), v.end());
           static constexpr int one[] = {0, 1};
           x[0] += one[x.size() > 1];
           return x;""",
        """#include <thrust/execution_policy.h>
           #include <thrust/sort.h>
           __device__ constexpr int offsets[] = {10, 20, 30};
           __global__ void shift(int* v) {
             extern __shared__ int staged[];
             __shared__ int first;
             staged[threadIdx.x] = v[threadIdx.x];
             if (threadIdx.x == 0) first = v[0];
             __syncthreads();
             v[threadIdx.x] = staged[threadIdx.x] + first + offsets[threadIdx.x];
           }""",
        CONCURRENT,
    )
    assert device.value("SELECT sorted('{100,2,1}')") == [123, 131, 210]
    assert device.worker is None


@pytest.mark.parametrize(
    "decl, code",
    [
        ("#include <iostream>", 'std::cout << "said" << std::endl;'),
        ("#include <thread>", 'std::thread([] { puts("said"); }).join();'),
        ('__global__ void k() { printf("said\\n"); }', "k<<<1, 1>>>();"),
    ],
)
def test_what_cannot_be_put_down_to_one_call_still_works(device, decl, code):
    device.define("f() RETURNS void", code, decl, CONCURRENT)
    *warnings, first, second = device.run("SELECT f(), f()") and device.notices
    assert (first, second) == ("said", "said")
    assert warnings == ["function will not run in the shared worker"] * (device.worker is not None)


@pytest.mark.gpu
def test_each_call_has_its_own_cublas(db, connect):
    db.use_device("gpu").define(
        "norm(x real[]) RETURNS real",
        """float result;
           plcuda::check(cublasSnrm2(plcuda::cublas(), x.size(), x.device().data(), 1, &result));
           return result;""",
        directives=CONCURRENT,
    )
    query = "SELECT max(abs(norm(ARRAY[3 * i, 4 * i]) / i - 5)) FROM generate_series(1, 500) AS i"
    callers = [connect().use_device("gpu") for _ in range(4)]
    calls = [in_background(lambda db=db: db.value(query)) for db in callers]
    assert max(call.result(120) for call in calls) < 1e-4


def test_calls_go_on_after_the_dispatcher_is_killed(db, connect, cluster):
    define_workloads(db).run("SELECT together('echo'), alone('echo')")
    other, gate = connect(), Gate(cluster)
    call = start_call(other, "together", "echo", 5, gate)
    gate.wait_for(1)
    workers = server_processes(cluster, "plcuda-worker")
    processes.kill(*server_processes(cluster, "plcuda-dispatch"))
    processes.wait_until(lambda: not any(map(processes.is_running, workers)))
    gate.open()
    assert call.result(60) == 5
    assert db.rows("SELECT together('echo', 1), alone('echo', 2)") == [(1, 2)]
