"""What #plcuda_persistent keeps from call to call, and when that goes."""

import pytest
from support import in_background

from tools import processes

DECL = """
#include <unistd.h>
#include <vector>
__device__ int device_count = 100;
__constant__ int factor = 1;
static std::vector<int> history;
static plcuda::buffer<int> kept;
static plcuda::array<int> stale;
static int attempts;
static int succeed_at(int attempt) {
  if (++attempts < attempt) plcuda::error("attempt %d failed", attempts);
  return attempts;
}
"""

CASES = {
    "count": "history.push_back(7); int sum = 0; for (int n : history) sum += n; return sum / 7;",
    "device_count": """
        if (!x.empty()) cudaMemcpyToSymbol(factor, &x[0], sizeof(int));
        return plcuda::reduce(1, 0, [] __device__ (size_t) { return ++device_count * factor; });""",
    "keep": "kept = plcuda::buffer<int>(x); return 0;",
    "kept": "return plcuda::reduce(kept.device(), 0);",
    "raw": """
        static int *heap, *pinned, *device;
        static cudaStream_t stream;
        static cudaEvent_t event;
        static FILE* file;
        if (!heap) {
          heap = (int*)malloc(4096);
          *heap = 0;
          plcuda::check(cudaMallocHost(&pinned, 4096));
          plcuda::check(cudaMalloc(&device, 4096));
          plcuda::check(cudaStreamCreate(&stream));
          plcuda::check(cudaEventCreate(&event));
          file = fopen("/dev/zero", "r");
          *pinned = 0;
          plcuda::check(cudaMemcpy(device, pinned, 4, cudaMemcpyHostToDevice));
        }
        int on_device = -1;
        plcuda::check(cudaMemcpyAsync(&on_device, device, 4, cudaMemcpyDeviceToHost, stream));
        plcuda::check(cudaEventRecord(event, stream));
        plcuda::check(cudaEventSynchronize(event));
        ++on_device;
        plcuda::check(cudaMemcpy(device, &on_device, 4, cudaMemcpyHostToDevice));
        return ++*heap * 100 + ++*pinned * 10 + on_device + fgetc(file);""",
    "error": 'history.push_back(7); plcuda::error("expected");',
    "classic_error": 'history.push_back(7); EEXIT("expected");',
    "exception": "history.push_back(7); throw 1;",
    "null": "history.push_back(7); exit(1);",
    "initialiser": "static const int value = succeed_at(3); return value;",
    "crash": "abort();",
    "hang": "plcuda::progress(0, 1); for (int i = 0; i < 60; i++) sleep(1); return 0;",
    "stop": """
        plcuda::progress(0, 1);
        for (int i = 0; i < 60000 && !plcuda::interrupted(); i++) usleep(1000);
        return 0;""",
    "keep_array": "stale = x; return stale[0];",
    "stale_element": "return x[0] + stale[0];",
    "stale_view": "return plcuda::reduce(x.device(), 0) + plcuda::reduce(stale.device(), 0);",
    "hoard": """
        for (int i = 0; i < 100; i++) {
          void* const block = memset(malloc(1 << 20), 1, 1 << 20);
          asm volatile("" : : "r"(block) : "memory");
        }
        return 0;""",
    "scratch": """
        const auto cells = plcuda::make_array<int>(1 << 18);
        for (int& cell : cells) cell = 1;
        return plcuda::reduce(cells.device(), 0) >> 18;""",
}

# It would be given any block of the other's that had been freed, and would spoil it.
SCRIBBLER = """
int dirty = 0;
for (size_t size = 8; size <= 65536; size *= 2) {
  for (int i = 0; i < 4; i++) {
    char *pinned, *device, *heap = (char*)malloc(size), first = 0;
    cudaMallocHost(&pinned, size);
    cudaMalloc(&device, size);
    cudaMemcpy(&first, device, 1, cudaMemcpyDeviceToHost);
    dirty += *pinned != 0 || first != 0;
    cudaMemset(device, 0x55, size);
    memset(pinned, 0x55, size);
    asm volatile("" : : "r"(memset(heap, 0x55, size)) : "memory");
  }
}
static int calls;
cudaDeviceReset();
return dirty + ++calls;
"""


def define(session, name="run"):
    signature = f"{name}(text, x int[] = '{{}}') RETURNS int"
    session.define_cases(signature, CASES, DECL, "#plcuda_persistent")


@pytest.fixture
def run(device):
    define(device)
    return lambda case, x="{}": device.value("SELECT run(%s, %s)", case, x)


def test_statics_last(db, run):
    assert [run("count") for _ in range(3)] == [1, 2, 3]
    assert [run("device_count", x) for x in ["{}", "{2}", "{}"]] == [101, 204, 206]
    assert db.value("SELECT max(run('count')) FROM generate_series(1, 5000)") == 5003


def test_memory_and_handles_last_while_other_functions_start_fresh(db, run):
    db.define("scribble() RETURNS int", SCRIBBLER)
    assert db.value("SELECT scribble()") == 1
    worker = db.worker
    run("keep", "{1,2,3}")
    for turn in range(1, 5):
        assert [run("count"), run("raw"), run("kept")] == [turn, 111 * turn, 6]
        assert run("device_count") == 100 + turn
        assert db.value("SELECT scribble()") == 1
    run("keep", "{10,20}")
    assert run("kept") == 30
    assert db.worker == worker


def test_state_outlives_errors_and_rollbacks(db, run):
    run("keep", "{1,2,3}")
    for case in ["error", "classic_error", "exception"]:
        assert db.error("SELECT run(%s)", case).sqlstate == "38000"
    assert run("null") is None
    db.run("BEGIN; SELECT run('count'); ROLLBACK")
    assert [run("count"), run("kept")] == [6, 6]


def test_an_initialiser_that_failed_is_tried_again(db, run):
    for attempt in [1, 2]:
        assert f"attempt {attempt} failed" in str(db.error("SELECT run('initialiser')"))
    assert [run("initialiser"), run("initialiser")] == [3, 3]


@pytest.mark.parametrize("case", ["stale_element", "stale_view"])
def test_an_array_from_an_earlier_call_is_an_error(db, run, case):
    assert [run("count"), run("keep_array", "{5}")] == [1, 5]
    assert "earlier call" in str(db.error("SELECT run(%s, '{6}')", case))
    assert run("count") == 2


@pytest.mark.unsanitized("own allocator")
def test_arrays_still_end_with_their_call(db, run):
    run("scratch")
    before = processes.status_bytes(db.worker, "VmRSS")
    assert db.value("SELECT sum(run('scratch')) FROM generate_series(1, 300)") == 300
    assert processes.status_bytes(db.worker, "VmRSS") - before < 64 << 20


def test_what_is_kept_is_no_leak(db, run):
    for turn in range(1, 5):
        assert [run("count"), run("hoard")] == [turn, 0]
    db.run("SELECT pg_sleep(1.2)")  # Leaks are looked for now and then.
    assert [run("count"), run("count")] == [5, 6]


def test_it_does_not_excuse_another_functions_leak(db):
    db.use_device("cpu").define("kept() RETURNS int", "return 0;", "", "#plcuda_persistent")
    db.define(
        "leak() RETURNS int",
        """void* pages = mmap(0, 8 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
           memset(pages, 1, 8 << 20);
           return getpid();""",
        "#include <sys/mman.h>\n#include <unistd.h>",
    )
    assert db.value("SELECT count(DISTINCT leak() + kept()) FROM generate_series(1, 150)") > 1


def test_state_belongs_to_one_function_in_one_connection(db, run, connect):
    define(db, "twin")
    other = connect().use_device(db.device_type)
    assert db.rows("SELECT run('count'), run('count'), twin('count')") == [(1, 2, 1)]
    assert db.rows("SELECT run('device_count'), twin('device_count')") == [(101, 101)]
    assert other.value("SELECT run('count')") == 1
    db.run("SET ROLE pg_monitor")
    assert run("count") == 3
    db.run("RESET ROLE")


def test_state_goes_when_the_function_changes(db, run, connect):
    define(db, "twin")
    assert db.value("SELECT twin('count')") == 1
    worker = db.worker
    changes = [lambda: define(db), lambda: connect().run("ALTER FUNCTION run COST 5")]
    for change in [*changes, lambda: None]:
        assert [run("count"), run("device_count"), run("raw")] == [1, 101, 111]
        change()
    db.run("CREATE FUNCTION unrelated() RETURNS int RETURN 1; ANALYZE pg_proc")
    assert db.rows("SELECT run('count'), twin('count')") == [(2, 2)]
    assert db.worker == worker


@pytest.mark.unsanitized("own allocator")
def test_a_replaced_function_frees_what_it_kept(db, run):
    run("hoard")
    worker = db.worker
    before = processes.status_bytes(worker, "RssAnon")
    for cost in range(1, 4):
        db.run(f"ALTER FUNCTION run COST {cost}")
        run("hoard")
    assert db.worker == worker
    assert processes.status_bytes(worker, "RssAnon") - before < 64 << 20


def test_state_goes_with_the_worker(db, run):
    assert run("count") == 1
    assert db.error("SELECT run('crash')").sqlstate == "38000"
    db.run("SET plcuda.idle_timeout = '100ms'")
    assert run("count") == 1
    processes.wait_until(lambda: db.worker is None)
    assert run("count") == 1


@pytest.mark.parametrize("case, count", [("stop", 2), ("hang", 1)])
def test_state_outlives_only_a_cancel_that_is_answered(db, run, connect, case, count):
    observer = connect()
    assert run("count") == 1
    call = in_background(lambda: db.error("SELECT run(%s)", case))
    cancel = "SELECT pg_cancel_backend(pid) FROM plcuda.progress WHERE pid = %s"
    processes.wait_until(lambda: observer.rows(cancel, db.pid))
    assert call.result(30).sqlstate == "57014"
    assert run("count") == count


def test_what_is_kept_passes_the_cpu_devices_checks(db):
    db.use_device("cpu").run("SET plcuda.debug = on")
    define(db)
    db.define("scribble() RETURNS int", SCRIBBLER)
    db.run("SELECT run('keep', '{1,2,3}')")
    for turn in range(1, 4):
        query = "SELECT run('count'), run('raw'), run('kept'), run('device_count'), scribble()"
        assert db.rows(query) == [(turn, 111 * turn, 6, 100 + turn, 1)]


def test_a_function_that_changes_its_process_keeps_it_to_itself(db):
    db.use_device("cpu").define(
        "mark() RETURNS int",
        'static int calls; setenv("MARK", "1", 1); return ++calls;',
        directives="#plcuda_persistent",
    )
    db.define("is_marked() RETURNS bool", 'return getenv("MARK") != nullptr;')
    assert db.rows("SELECT mark(), mark(), is_marked(), mark()") == [(1, 2, False, 1)]
