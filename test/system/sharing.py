"""What the tests of many callers share.

Calls meet through files, so that no test depends on how long anything takes.
"""

import itertools
from contextlib import contextmanager

from support import cases, in_background, program

from tools import processes

DECL = """
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <string_view>
static void wait_at(const char* gate) {
  for (int i = 0; i < 6000 && access(gate, F_OK) != 0; i++) usleep(5000);
}
__global__ void store(int* cell, int value) { *cell = value; }
static int through_device(int value) {
  plcuda::buffer<int> cell(1);
  store<<<1, 1>>>(cell.data(), value);
  return cell.get(0);
}
static int recurse(volatile char* p) { volatile char a[256]; a[0] = *p; return recurse(a) + a[1]; }
"""

# With a gate, each run leaves a byte in GATE.runs and then waits until GATE exists.
PROLOGUE = """
if (!gate.empty()) {
  const auto counter = plcuda::format("%s.runs", gate);
  const int runs = open(counter.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (write(runs, "x", 1) != 1 || close(runs) != 0) plcuda::error("no gate");
  if (what == "chatty") printf("before %d\\n", n);
  if (what == "progress") plcuda::progress(n, 100);
  if (what == "memory") { void* p; plcuda::check(cudaMalloc(&p, size_t(n) << 20)); }
  wait_at(gate.c_str());
}
"""

CASES = {
    "echo": "return through_device(n);",
    "progress": "return n;",
    "memory": "return n;",
    "chatty": 'plcuda::notice("after %d", n); fputs("done\\n", stderr); return n;',
    "pid": "return getpid();",
    "null": "return plcuda::null;",
    "error": 'plcuda::error("no %d", n);',
    "eexit": 'EEXIT("no %d", n);',
    "segfault": "*(volatile int*)8 = 1; return 0;",
    "overflow": "char c = 0; return recurse(&c);",
    "illegal": "store<<<1, 1>>>((int*)16, 1); return 0;",
    "killed": "kill(getpid(), 9); return 0;",
    "endless_malloc": "for (;;) { volatile char* p = (char*)malloc(1 << 20); *p = 1; }",
}

gate_numbers = itertools.count()


def define_workloads(db):
    """together() and alone() do the same, in the shared worker and in a private one."""
    for name, directive in [("together", "#plcuda_concurrent"), ("alone", "")]:
        db.define_body(
            f"{name}(what text, n int = 0, gate text = '') RETURNS int STRICT",
            program(PROLOGUE + cases(**CASES), f"#include <signal.h>\n{DECL}", directive),
        )
    return db


class Gate:
    def __init__(self, cluster):
        self.file = cluster.home / f"gate-{next(gate_numbers)}"
        self.path = str(self.file)

    @property
    def runs(self):
        counter = self.file.with_suffix(".runs")
        return counter.stat().st_size if counter.exists() else 0

    def wait_for(self, runs):
        processes.wait_until(lambda: self.runs >= runs)

    def open(self):
        self.file.touch()


def start_call(db, function, what, n=0, gate=None):
    query = f"SELECT {function}(%s, %s, %s)"
    return in_background(lambda: db.value(query, what, n, gate.path if gate else ""))


def activity(db, columns, condition="true"):
    return db.rows(f"SELECT {columns} FROM plcuda.activity WHERE {condition}")


def wait_for_state(observer, backend, state):
    condition = f"backend_pid = {backend.pid} AND state = '{state}'"
    processes.wait_until(lambda: activity(observer, "1", condition))


def server_processes(cluster, name):
    postmaster = cluster.postmaster_pid()
    return [pid for pid in processes.descendants(postmaster) if processes.name(pid) == name]


@contextmanager
def server_setting(db, name, value):
    """Sessions that are open take it up before their next statement."""

    def reload(command):
        loaded = db.value("SELECT pg_conf_load_time()")
        db.run(command)
        db.run("SELECT pg_reload_conf()")
        processes.wait_until(lambda: db.value("SELECT pg_conf_load_time()") != loaded)

    db.run("LOAD 'plcuda'")
    reload(f"ALTER SYSTEM SET plcuda.{name} = {value}")
    try:
        yield
    finally:
        reload(f"ALTER SYSTEM RESET plcuda.{name}")
