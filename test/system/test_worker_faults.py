"""Nothing that host code does by mistake harms the server."""

import os
import signal
import time

import psycopg
import pytest
from support import in_background

from tools import processes

DECL = """
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>
static int recurse(volatile char* p) { volatile char a[256]; a[0] = *p; return recurse(a) + a[1]; }
static void keep(void* p) { asm volatile("" : : "r"(p) : "memory"); }
static char* control_block() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; getline(maps, line);)
    if (line.find(" 00000000 ") != line.npos && line.find("memfd:plcuda ") != line.npos)
      return (char*)std::stoul(line, nullptr, 16);
  EEXIT("no control block");
}
"""

CASES = {
    "fine": "return 7;",
    "segfault": "*(volatile int*)8 = 1; return 0;",
    "abort": "abort();",
    "trap": "__builtin_trap();",
    "raise_fpe": "raise(SIGFPE); return 0;",
    "recursion": "char c = 0; return recurse(&c);",
    "huge_frame": "keep(memset(alloca(1 << 30), 0, 1)); return 0;",
    "exception": 'throw std::runtime_error("out of cheese");',
    "throw_int": "throw 42;",
    "thread_exception": 'std::thread([] { throw std::logic_error("elsewhere"); }).join();',
    "thread_eexit": 'std::thread([] { EEXIT("from a thread"); }).join();',
    "thread_exit": "pthread_exit(nullptr);",
    "double_free": "void* volatile p = malloc(8); free(p); free(p); return 0;",
    "overrun": "for (volatile char* p = (char*)arg1;; p++) *p = 1;",
    "huge_new": "keep(new char[1ULL << 46]); return 0;",
    "huge_malloc": "volatile char* p = (char*)malloc(1ULL << 46); *p = 1; return 0;",
    "endless_malloc": "for (;;) keep(memset(malloc(1 << 20), 1, 1 << 20));",
    "eexit": 'EEXIT("bad value %d%s", 5, "%s%n");',
    "cuexit": 'CUEXIT(cudaErrorInvalidValue, "step %d", 2);',
    "assertion": "Assert(chosen.empty()); return 0;",
    "exit_0": "exit(0);",
    "exit_3": "_exit(3);",
    "bad_index": "return PLCUDA_ARG_ISNULL(1);",
    "killed": "raise(SIGKILL); return 0;",
    "scribble": "memset(control_block(), 0xff, 4096); *(volatile int*)8 = 1; return 0;",
    "wipe": "memset(control_block(), 0, 4096); return 7;",
    "closed": "for (int fd = 0; fd < 99; fd++) close(fd); usleep(1000); return 7;",
    "orphan": 'if (fork() == 0) execlp("sleep", "sleep", "60", nullptr); abort();',
    "forks": "if (fork() == 0) return 1; usleep(50000); return 7;",
    "spin": "for (;;) {}",
    "stopped": "kill(getpid(), SIGSTOP); return 0;",
    "chatter": 'for (;;) puts("on and on");',
    "spin_with_child": 'if (fork() == 0) execlp("sleep", "sleep", "60", nullptr); for (;;) {}',
}


@pytest.fixture
def db(db):
    db.define_cases("run(text) RETURNS int", CASES, DECL)
    db.run("SET plcuda.host_memory_limit = '256MB'")
    return db


@pytest.mark.parametrize(
    "case, sqlstate, words",
    [
        ("segfault", "38000", "segmentation fault\nDETAIL:  Host code accessed address 0x8."),
        ("abort", "38000", "aborted"),
        ("trap", "38000", "crashed"),
        ("raise_fpe", "38000", "arithmetic exception"),
        ("recursion", "38000", "stack overflow"),
        ("huge_frame", "38000", "stack overflow"),
        ("exception", "38000", "uncaught exception of type std::runtime_error: out of cheese"),
        ("throw_int", "38000", "uncaught exception of type int"),
        ("thread_exception", "38000", "std::logic_error: elsewhere"),
        ("thread_eexit", "38000", "from a thread"),
        ("thread_exit", "38000", "ended its own thread"),
        ("double_free", "38000", "aborted"),
        ("overrun", "38000", "segmentation fault"),
        ("huge_new", "53200", "out of memory"),
        ("huge_malloc", "53200", "malloc could not provide 70368744177664 bytes"),
        ("endless_malloc", "53200", "plcuda.host_memory_limit"),
        ("eexit", "38000", "bad value 5%s%n\nDETAIL:  Raised at line"),
        ("cuexit", "38000", "step 2: invalid argument (cudaErrorInvalidValue)"),
        ("assertion", "P0004", "assertion failed: chosen.empty()"),
        ("exit_0", "38000", "exited with status 0"),
        ("exit_3", "38000", "exited with status 3"),
        ("bad_index", "38000", "PLCUDA_ARG_ISNULL(1) is out of range"),
        ("killed", "38000", "signal 9"),
        ("scribble", "38000", "segmentation fault"),
        ("orphan", "38000", "aborted"),
    ],
)
@pytest.mark.unsanitized(
    "own allocator", cases=["double_free", "huge_new", "endless_malloc", "thread_exit"]
)
def test_a_fault_is_an_error_and_the_next_call_works(db, case, sqlstate, words):
    error = db.error("SELECT run(%s)", case)
    assert words in str(error)
    assert error.sqlstate == sqlstate
    assert error.diag.context == 'PL/CUDA function "run"'
    assert db.value("SELECT run('fine')") == 7


@pytest.mark.parametrize("case", ["closed", "forks", "wipe"])
def test_careless_use_of_the_process(db, case):
    assert db.rows("SELECT run(%s), run('fine'), run('fine')", case) == [(7, 7, 7)]


def test_a_fault_can_be_caught_and_the_transaction_goes_on(db):
    db.run(
        """DO $$ BEGIN
             CREATE TABLE kept AS SELECT run('fine');
             FOR i IN 1..300 LOOP
               BEGIN PERFORM run('segfault'); EXCEPTION WHEN external_routine_exception THEN END;
             END LOOP;
           END $$"""
    )
    assert db.value("TABLE kept") == 7
    assert len(os.listdir(f"/proc/{db.pid}/fd")) < 100


def test_static_objects_that_fail(db):
    db.define(
        "f() RETURNS int",
        "return n;",
        'static int n = [] { if (errno >= 0) throw "early"; return 1; }();',
    )
    assert "uncaught exception: early" in str(db.error("SELECT f()"))
    db.define("g() RETURNS int", "return 1;", "static struct S { ~S() { abort(); } } s;")
    assert "aborted" in str(db.error("SELECT g()"))
    assert db.value("SELECT run('fine')") == 7


@pytest.mark.parametrize("case", ["spin", "stopped", "chatter"])
def test_statement_timeout_stops_it(db, case):
    db.run("SELECT run('fine')")
    worker = db.worker
    db.run("SET statement_timeout = '200ms'")
    assert db.error("SELECT run(%s)", case).sqlstate == "57014"
    assert not processes.is_running(worker)
    db.run("RESET statement_timeout")
    assert db.value("SELECT run('fine')") == 7


def start_with_child(db):
    db.run("SELECT run('fine')")
    call = in_background(lambda: db.run("SELECT run('spin_with_child')"))
    processes.wait_until(lambda: processes.children(db.worker))
    return call, [db.worker, *processes.children(db.worker)]


@pytest.mark.parametrize("action", ["pg_cancel_backend", "pg_terminate_backend"])
def test_stopping_a_call_stops_all_its_processes(db, connect, action):
    call, started = start_with_child(db)
    connect().run(f"SELECT {action}(%s)", db.pid)
    with pytest.raises(psycopg.OperationalError):
        call.result(10)
    processes.wait_until(lambda: not any(map(processes.is_running, started)), 5)


def test_a_worker_killed_between_calls_is_replaced(db):
    for _ in range(20):
        assert db.value("SELECT run('fine')") == 7
        os.kill(db.worker, signal.SIGKILL)
        time.sleep(0.002)


def test_the_worker_inherits_nothing_and_is_killed_first(db):
    db.run("SELECT run('fine')")
    proc = f"/proc/{db.worker}"
    targets = [os.readlink(f"{proc}/fd/{fd}") for fd in os.listdir(f"{proc}/fd")]
    assert [t for t in targets if not t.startswith(("pipe:", "/memfd:", "/dev/null", proc))] == []
    with open(f"{proc}/status") as status:
        fields = dict(line.split(":", 1) for line in status)
    # The C library keeps the signals above 31 for itself.
    assert (int(fields["SigBlk"], 16) | int(fields["SigIgn"], 16)) & 0x7FFFFFFF == 0
    with open(f"{proc}/oom_score_adj") as score:
        assert int(score.read()) == 1000
    with open(f"/proc/{db.pid}/maps") as maps:
        assert "libcuda" not in maps.read()
