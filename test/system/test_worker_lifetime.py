"""A warm worker looks fresh, holds little, and goes when it should."""

import os
import time

import pytest
from support import DEVICE_TYPES, cases

from tools import processes

DECL = """
#include <fcntl.h>
#include <fenv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <iomanip>
#include <iostream>
#include <string>
#include <thread>
#include <vector>
static void used(void* p) { asm volatile("" : : "r"(memset(p, 1, 1 << 20)) : "memory"); }
static void touched(void* p) { *(volatile char*)p = 1; }
"""

CASES = {
    "pid": "return getpid();",
    "falls_off": "goto done;",
    "exit_1": "std::vector<char> v(1 << 20); used(v.data()); exit(1);",
    "exit_in_catch": "try { throw 1; } catch (...) { exit(1); }",
    "error": 'EEXIT("expected");',
    "leak": "touched(malloc(1 << 20)); return 1;",
    "leak_all_kinds": """
        void* p;
        if (posix_memalign(&p, 64, 1 << 20)) exit(2);
        used(p); used(calloc(1, 1 << 20)); used(realloc(malloc(8), 1 << 20));
        used(aligned_alloc(64, 1 << 20)); used(new char[1 << 20]);
        used(new (std::nothrow) char[1 << 20]); used(new (std::align_val_t(256)) char[1 << 20]);
        used(strdup(std::string(1 << 20, 'x').c_str()));
        return fopen("/dev/null", "r") != nullptr;""",
    "library_frees": """
        char* line = (char*)malloc(2); size_t size = 2;
        FILE* file = fopen("/proc/self/status", "r");
        const bool read = getline(&line, &size, file) > 2;
        std::thread([] { touched(malloc(9)); }).join();
        return read;""",
    "leak_mmap": "used(mmap(0, 1 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); return 1;",
    "leak_descriptor": 'const int fd = open("/dev/null", O_RDONLY); return fd >= 0 && fd < 1000;',
    "leak_thread": "std::thread([] { for (;;) pause(); }).detach(); return getpid();",
    "unzeroed": """
        volatile char* p[] = {(char*)malloc(1 << 20), new char[999], (char*)aligned_alloc(64, 640)};
        int sum = 0;
        for (auto block : p) { sum += block[500]; block[500] = 1; }
        return sum;""",
    "flags": """
        const int old = fetestexcept(FE_DIVBYZERO);
        volatile double zero = 0; zero = 1 / zero;
        return old;""",
    "at_exit": 'atexit([] { puts("bye"); }); return 1;',
    "random": "return rand() ^ lrand48();",
    "stream": "std::cout << 255 << std::endl << std::hex; return 1;",
    "output": r"""
        printf("one\ntw"); fputs("o\n", stderr); fwrite("\n\xff\0%s", 1, 5, stdout);
        return 1;""",
    "flood": 'for (int i = 0; i < 1000000; i++) puts("line"); return 1;',
    "long_line": "std::cout << std::string(1 << 20, 'x'); return 1;",
    "last_words": 'printf("about to crash"); abort();',
}


@pytest.fixture
def db(db):
    code = f"{{ {cases(**CASES)} }}\ndone:;"
    db.define("run(text) RETURNS bigint", code, f"#include <string_view>\n{DECL}")
    return db


def test_the_worker_starts_with_the_first_call_and_stays_warm(db):
    assert db.worker is None
    worker = db.value("SELECT run('pid')")
    assert db.worker == worker
    db.error("SELECT run('error')")
    assert db.rows("SELECT run('falls_off'), run('exit_1'), run('exit_in_catch')") == [(None,) * 3]
    assert db.value("SELECT run('pid')") == worker


@pytest.mark.parametrize(
    "decl, code",
    [
        ("int n = 5;", "return ++n;"),
        ("", "static int n; return n += 6;"),
        ("inline int& n() { static int v = 5; return v; }", "return ++n();"),
        ("template <class T> struct S { static inline T n = 5; };", "return ++S<int>::n;"),
        ("thread_local int n = 5;", "return ++n;"),
        (
            "static struct S { S() { srand(42); } } s;",
            "int r = rand(); srand(42); return 6 + (r != rand());",
        ),
        ("#include <vector>\nstd::vector<int> v(5);", "v.push_back(0); return v.size();"),
    ],
)
@pytest.mark.parametrize("device_type", DEVICE_TYPES)
def test_statics_start_fresh_without_a_restart(connect, device_type, decl, code):
    db = connect().use_device(device_type)
    db.define("f() RETURNS int", code, decl)
    assert db.value("SELECT f()") == 6
    worker = db.worker
    assert db.rows("SELECT DISTINCT f() FROM generate_series(1, 200)") == [(6,)]
    assert db.worker == worker


@pytest.mark.parametrize(
    "decl, code",
    [
        (
            "#include <vector>\nthread_local std::vector<int> v(5);",
            "v.push_back(0); return v.size();",
        ),
        (
            "#include <wchar.h>",
            'const bool seen = fwide(stdout, 0); wprintf(L"x"); return seen ? 0 : 6;',
        ),
        ("", 'const bool seen = getenv("SEEN"); setenv("SEEN", "1", 1); return seen ? 0 : 6;'),
    ],
)
def test_what_cannot_be_undone_costs_a_restart(db, decl, code):
    db.define("f() RETURNS int", code, decl)
    db.run("SELECT run('pid')")
    assert db.rows("SELECT f(), f(), f()") == [(6, 6, 6)]


def test_a_function_without_statics_stays_loaded(db, idle_kernels):
    db.define(
        "f() RETURNS int",
        "return table[1];",
        "static const int table[] = {1, 2};\n__global__ void k() {}",
    )
    db.run("SELECT f()")
    with open(f"/proc/{db.worker}/maps") as maps:
        assert "plcuda-module" in maps.read()


def test_library_state_starts_fresh(db):
    assert len(db.rows("SELECT DISTINCT run('random') FROM generate_series(1, 5)")) == 1
    assert db.rows("SELECT DISTINCT run('unzeroed'), run('flags') FROM generate_series(1, 9)") == [
        (0, 0)
    ]
    db.run("SELECT run('stream'), run('stream'), run('at_exit'), run('pid')")
    assert db.notices == ["255", "255", "bye"]


@pytest.mark.parametrize(
    "case, times",
    [("leak", 100_000), ("leak_all_kinds", 600), ("library_frees", 600), ("exit_1", 600)],
)
@pytest.mark.unsanitized("own allocator")
def test_tracked_leaks_do_not_pile_up(db, case, times):
    worker = db.value("SELECT run('pid')")
    db.run("SELECT count(run(%s)) FROM generate_series(1, %s)", case, times)
    assert db.worker == worker
    assert processes.status_bytes(worker, "VmData") < 128 << 20


@pytest.mark.parametrize("case", ["leak_mmap", "leak_descriptor"])
def test_untracked_leaks_get_a_new_worker(db, case):
    worker = db.value("SELECT run('pid')")
    assert db.value("SELECT sum(run(%s)) FROM generate_series(1, 1500)", case) == 1500
    assert db.value("SELECT run('pid')") != worker
    assert processes.status_bytes(db.worker, "RssAnon") < 400 << 20


def test_a_thread_left_running_ends_with_the_call(db):
    assert not processes.is_running(db.value("SELECT run('leak_thread')"))


def test_output_becomes_notices(db):
    db.run("SELECT run('output')")
    assert db.notices == ["one", "two", "", "\\xff%s"]


def test_output_survives_a_crash(db):
    db.error("SELECT run('last_words')")
    assert db.notices == ["about to crash"]


def test_output_is_bounded_for_each_call(db):
    db.run("SELECT run('flood'), run('long_line')")
    assert db.notices == [
        *["line"] * 1000,
        "output truncated: 4995000 more bytes not shown",
        "x" * 65536,
        "output truncated: 983040 more bytes not shown",
    ]


def test_an_idle_worker_exits(db):
    db.run("SET plcuda.idle_timeout = '100ms'")
    worker = db.value("SELECT run('pid')")
    processes.wait_until(lambda: not processes.is_running(worker))
    assert db.value("SELECT run('pid')") != worker
    assert not os.path.exists(f"/proc/{worker}")


def test_a_failed_first_build_leaves_no_worker_for_good(db):
    db.run("SET check_function_bodies = off; SET plcuda.idle_timeout = '100ms'")
    db.define("f() RETURNS int", "return nope;")
    db.error("SELECT f()")
    processes.wait_until(lambda: db.worker is None)


def test_no_call_is_lost_to_a_worker_that_is_just_exiting(db):
    db.run("SET plcuda.idle_timeout = '100ms'")
    workers = set()
    for step in range(40):
        workers.add(db.value("SELECT run('pid')"))
        time.sleep(0.1 + step * 0.0026)
    assert len(workers) > 1


def test_the_worker_ends_with_its_connection(db):
    worker = db.value("SELECT run('pid')")
    db.close()
    processes.wait_until(lambda: not os.path.exists(f"/proc/{worker}"))


@pytest.mark.parametrize("busy", [False, True])
def test_large_buffers_are_given_back(db, busy):
    db.define("same(text) RETURNS text", "if (!PLCUDA_ARG_ISNULL(0)) return arg1;")
    large = "SELECT same(v) = v FROM repeat('x', 50000000) AS v"
    assert db.value(large)
    assert processes.channel_bytes(db.worker) > 100_000_000

    def given_back():
        assert not busy or db.value("SELECT same('small')") == "small"
        return processes.channel_bytes(db.worker) < 3 << 20

    processes.wait_until(given_back, 10)
    assert db.value(large)


def test_settings_that_a_worker_cannot_follow_replace_it(db):
    db.use_device("cpu").run("SET plcuda.cpu_devices = 2; SET plcuda.device_id = 0")
    workers = [db.value("SELECT run('pid')")]
    for setting in ["idle_timeout = '1h'", "device_id = 1", "host_memory_limit = '1GB'"]:
        db.run(f"SET plcuda.{setting}")
        workers.append(db.value("SELECT run('pid')"))
    assert workers[0] == workers[1] and len(set(workers)) == 3
    processes.wait_until(lambda: not any(map(processes.is_running, workers[:3])))


@pytest.mark.unsanitized("memory limit")
def test_a_superuser_can_limit_a_role(db, connect):
    db.run("CREATE ROLE limited LOGIN; ALTER ROLE limited SET plcuda.host_memory_limit = '99MB'")
    limited = connect(user="limited")
    # Accepted for now, since this connection has not loaded the library yet.
    limited.run("SET plcuda.host_memory_limit = 0")
    worker = limited.value("SELECT run('pid')")
    with open(f"/proc/{worker}/limits") as limits:
        assert str(99 << 20) in limits.read()
    assert limited.value("SHOW plcuda.host_memory_limit") == "99MB"


def test_parallel_workers_each_have_their_own(db):
    db.run(
        """ALTER FUNCTION run PARALLEL SAFE;
           CREATE TABLE t AS SELECT generate_series(1, 200000);
           SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
           SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off"""
    )
    counts = db.rows("SELECT count(*) FROM (SELECT run('pid') AS pid FROM t) p GROUP BY pid")
    assert sum(count for (count,) in counts) == 200000
    assert db.worker is None
