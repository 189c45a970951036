"""plcuda.max_workers, plcuda.memory_limit and plcuda.enabled."""

import os
from concurrent.futures import Future

import psycopg
import pytest
from images import define_readers
from sharing import (
    Gate,
    activity,
    define_workloads,
    server_processes,
    server_setting,
    start_call,
    wait_for_state,
)
from stores import create_role, create_store, empty_database, series
from support import in_background

from tools import processes


@pytest.fixture
def db(db):
    return define_workloads(db)


def private_workers(db):
    return activity(db, "worker_pid", "worker_type = 'private' AND worker_pid IS NOT NULL")


@pytest.fixture
def one_worker(db):
    with server_setting(db, "max_workers", 1):
        processes.wait_until(lambda: len(private_workers(db)) <= 1)
        yield


def test_an_idle_worker_is_handed_on_warm(db, connect, one_worker):
    first, second = connect(), connect()
    pids = {each.value("SELECT alone('pid')") for each in (first, second, first, db, second)}
    assert len(pids) == 1
    assert (first.worker, second.worker) == (None, pids.pop())


def test_the_worker_of_an_ending_connection_goes_to_one_that_waits(
    db, connect, cluster, one_worker
):
    first, second, gate = connect(), connect(), Gate(cluster)
    query = "SELECT alone('pid', 0, %s), pg_terminate_backend(pg_backend_pid())"
    ending = in_background(lambda: first.run(query, gate.path))
    gate.wait_for(1)
    worker = first.worker
    call = start_call(second, "alone", "pid")
    wait_for_state(db, second, "queued")
    gate.open()
    assert ending.exception(30) and call.result(30) == worker


def test_nothing_of_the_last_connection_is_left(device, connect, one_worker):
    device.define(
        "remember(secret text) RETURNS text",
        """static int calls;
           static plcuda::buffer<char> kept(1 << 20);
           return plcuda::format("%d %d %s", getpid(), ++calls, secret);""",
        "#include <unistd.h>",
        "#plcuda_persistent",
    )
    other = connect().use_device(device.device_type)
    secret = "open sesame " * 1000
    device.run("SELECT remember(%s)", secret)
    worker, calls, _ = device.value("SELECT remember(%s)", secret).split(" ", 2)
    assert calls == "2"

    assert other.value("SELECT remember('')") == f"{worker} 1 "
    with open(f"/proc/{worker}/fd/{processes.WORKER_MEMORY_FD}", "rb") as channel:
        for offset in (0, 1 << 30, 128 << 30):
            assert b"sesame" not in os.pread(channel.fileno(), 1 << 20, offset)
    assert device.value("SELECT remember('')") == f"{worker} 1 "


@pytest.mark.parametrize("ending", ['puts("secret")', "abort()", "sleep(99)"])
def test_the_last_connections_destructors_are_not_the_next_ones_business(
    db, connect, one_worker, ending
):
    decl = f"#include <unistd.h>\nstatic struct Cache {{ ~Cache() {{ {ending}; }} }} cache;"
    db.define("keep() RETURNS int", "return 1;", decl, "#plcuda_persistent")
    other = connect()
    assert (db.value("SELECT keep()"), other.value("SELECT alone('echo', 2)")) == (1, 2)
    assert other.notices == []


def test_persistent_state_lasts_through_a_busy_statement(db, connect, cluster, one_worker):
    code = "static int n; usleep(1000); return ++n;"
    db.define("next() RETURNS int", code, "#include <unistd.h>", "#plcuda_persistent")
    counter = connect()

    def count_until_served():
        first = counter.value("SELECT max(next()) FROM generate_series(1, 1500)")
        while not served.done():
            counter.run("SELECT next()")
        return first

    counter.run("SELECT alone('echo')")
    served = Future()
    counting = in_background(count_until_served)
    processes.wait_until(lambda: activity(db, "1", "function::text = 'next()'"))
    served.set_result(db.value("SELECT alone('echo', 3)"))
    assert (served.result(), counting.result(30)) == (3, 1500)


def test_a_client_that_does_not_read_holds_no_worker(db, connect, one_worker):
    db.define("talk() RETURNS void", 'for (int i = 0; i < 500; i++) printf("%0100d\\n", i);')
    stalled = connect()
    stalled.connection.pgconn.send_query(b"SELECT talk() FROM generate_series(1, 100000)")
    waits = "SELECT wait_event FROM pg_stat_activity WHERE pid = %s"
    processes.wait_until(lambda: db.value(waits, stalled.pid) == "ClientWrite")
    assert db.value("SELECT alone('echo', 3)") == 3


def test_another_role_or_database_gets_a_new_worker(db, connect, cluster, one_worker):
    other = connect()
    other.run(f"SET ROLE {create_role(db, 'other')}")
    pids = [each.value("SELECT alone('pid')") for each in (db, other, db)]
    with empty_database(cluster) as elsewhere:
        elsewhere.run("CREATE EXTENSION plcuda")
        pids.append(define_workloads(elsewhere).value("SELECT alone('pid')"))
    assert len(set(pids)) == 4
    assert not any(map(processes.is_running, pids[:3]))


def test_a_worker_that_has_served_two_roles_is_not_handed_on(db, connect, one_worker):
    worker = db.value("SELECT alone('pid')")
    db.run(f"SET ROLE {create_role(db, 'other')}")
    assert db.value("SELECT alone('pid')") == worker
    db.run("RESET ROLE; SELECT alone('pid')")
    assert connect().value("SELECT alone('pid')") != worker


def test_a_worker_whose_process_was_changed_is_not_handed_on(db, connect, one_worker):
    code = 'const bool seen = getenv("SEEN"); setenv("SEEN", "1", 1); return seen;'
    db.define("seen() RETURNS bool", code, directives="#plcuda_persistent")
    assert db.rows("SELECT seen(), seen()") == [(False, True)]
    assert connect().value("SELECT seen()") is False


def test_callers_are_served_in_order_and_can_be_cancelled(db, connect, cluster, one_worker):
    callers, gates = [connect() for _ in range(4)], [Gate(cluster) for _ in range(4)]
    calls = [start_call(callers[0], "alone", "echo", 0, gates[0])]
    gates[0].wait_for(1)  # Until then it may lend the worker out, while it fetches its module.
    for n in (1, 2, 3):
        calls.append(start_call(callers[n], "alone", "echo", n, gates[n]))
        wait_for_state(db, callers[n], "queued")
    waits = "SELECT wait_event_type FROM pg_stat_activity WHERE pid = %s"
    processes.wait_until(lambda: db.value(waits, callers[1].pid) == "Extension")

    callers[2].connection.cancel()
    assert calls[2].exception(10).sqlstate == "57014"
    for n in (0, 1, 3):
        gates[n].wait_for(1)
        assert [gate.runs for gate in gates[n + 1 :]] == [0] * (3 - n)
        gates[n].open()
        assert calls[n].result(30) == n
    assert gates[2].runs == 0
    assert callers[2].value("SELECT alone('echo', 7)") == 7


@pytest.mark.parametrize("same_role", [True, False])
def test_a_connection_that_calls_without_pause_gives_way(db, connect, one_worker, same_role):
    hog, other = connect(), connect()
    if not same_role:
        other.run(f"SET ROLE {create_role(db, 'other')}")
    endless = "SELECT count(alone('echo', i)) FROM (SELECT generate_series(1, 2e9::int) AS i) AS g"
    hogging = in_background(lambda: hog.run(endless))
    wait_for_state(db, hog, "running")
    assert other.value("SELECT alone('echo', 5)") == 5
    hog.connection.cancel()
    assert hogging.exception(30).sqlstate == "57014"


def test_many_callers_never_exceed_the_limit(db, connect, cluster):
    def call_and_crash(caller, n):
        for i in range(30):
            assert caller.value("SELECT alone('echo', %s)", n * 100 + i) == n * 100 + i
            if n == 0 and i % 10 == 0:
                caller.error("SELECT alone('segfault')")

    with server_setting(db, "max_workers", 3):
        processes.wait_until(lambda: len(private_workers(db)) <= 3)
        callers = [connect() for _ in range(24)]
        calls = [
            in_background(lambda p=pair: call_and_crash(p[1], p[0])) for pair in enumerate(callers)
        ]
        counts = set()
        while not all(call.done() for call in calls):
            counts.add(len(private_workers(db)))
        assert [call.result() for call in calls] == [None] * 24
        assert max(counts) == 3


def test_a_connection_never_waits_for_itself(db, one_worker):
    db.define("is_small(n int) RETURNS bool", "return n < 10;")
    db.define("f(n int) RETURNS int", "return n;", directives="#plcuda_sanity_check is_small")
    db.run("CREATE DOMAIN small AS int CHECK (is_small(VALUE))")
    db.define("g(n int) RETURNS small", "return n;")
    submitted = db.value("SELECT plcuda.submit('f', alone('echo', 3))")
    assert db.rows("SELECT f(1), g(2), plcuda.result(%s, 0)", submitted) == [(1, 2, 3)]
    db.error("SELECT together('segfault')")

    db.run(
        """ALTER FUNCTION alone PARALLEL SAFE;
           CREATE TABLE t AS SELECT generate_series(1, 100000) AS i;
           SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0"""
    )
    assert db.value("SELECT sum(alone('progress', i)) FROM t") == 5000050000


def test_lowering_the_limit_ends_workers(db, connect):
    pids = [connect().value("SELECT alone('pid')") for _ in range(3)]
    with server_setting(db, "max_workers", 1):
        processes.wait_until(lambda: sum(map(processes.is_running, pids)) <= 1)


ALLOCATE = {
    "plain": "void* p; for (int i = 0; i < arg2; i++) plcuda::check(cudaMalloc(&p, 1 << 20));",
    "freed": """for (int i = 0; i < 3; i++) { plcuda::buffer<char> b(size_t(arg2) << 20); }""",
    "async": "void* p; plcuda::check(cudaMallocAsync(&p, size_t(arg2) << 20, 0));",
    "pitch": "void* p; size_t pitch; plcuda::check(cudaMallocPitch(&p, &pitch, 1 << 20, arg2));",
    "typed": "plcuda::make_array<char>(size_t(arg2) << 20).device();",
    "unchecked": "int* p; cudaMalloc(&p, size_t(arg2) << 20); store<<<1, 1>>>(p, 1);",
}


@pytest.mark.parametrize("directive", ["", "#plcuda_concurrent"])
def test_the_memory_limit_bounds_each_call(device, directive):
    device.define_cases(
        "take(text, int) RETURNS int",
        {name: f"{code} return arg2;" for name, code in ALLOCATE.items()},
        "__global__ void store(int* cell, int value) { *cell = value; }",
        directive,
    )
    device.run("SET plcuda.memory_limit = '8MB'")
    for name in ALLOCATE:
        assert device.rows("SELECT take(%s, 8), take(%s, 8)", name, name) == [(8, 8)]
        error = device.error("SELECT take(%s, 9)", name)
        assert (error.sqlstate, "plcuda.memory_limit" in str(error)) == ("53200", True), name
    device.run("RESET plcuda.memory_limit")
    assert device.value("SELECT take('plain', 64)") == 64


@pytest.mark.gpu
def test_the_memory_limit_counts_cuda_arrays_until_they_are_freed(db):
    db.use_device("gpu").define(
        "arrays(frees bool) RETURNS void",
        """const auto format = cudaCreateChannelDesc<float>();
           for (int i = 0; i < 3; i++) {
             cudaArray_t array;
             plcuda::check(cudaMallocArray(&array, &format, 1024, 1024));
             if (frees) plcuda::check(cudaFreeArray(array));
           }""",
    )
    db.run("SET plcuda.memory_limit = '8MB'; SELECT arrays(true)")
    assert "plcuda.memory_limit" in str(db.error("SELECT arrays(false)"))


def test_disabling_ends_every_process_that_uses_a_device(db, connect, cluster):
    define_readers(db)
    create_store(db, "t", "i int", rows=series(10))
    assert db.rows("SELECT total('t'), together('echo', 1)") == [(55, 1)]
    gate = Gate(cluster)
    calls = [start_call(connect(), name, "echo", 1, gate) for name in ("together", "alone")]
    submitted = db.value("SELECT plcuda.submit('alone', 'echo', 1, %s::text)", gate.path)
    gate.wait_for(3)

    with server_setting(db, "enabled", "off"):
        for name in ("plcuda-worker", "plcuda-keeper"):
            processes.wait_until(lambda name=name: not server_processes(cluster, name))
        assert [call.exception(10).sqlstate for call in calls] == ["55000"] * 2
        for query in [
            f"plcuda.result({submitted}, 0)",
            "alone('echo')",
            "plcuda.submit('together', 'echo')",
            "plcuda.gstore_prewarm('t')",
        ]:
            assert "PL/CUDA is disabled" in str(db.error(f"SELECT {query}"))
        db.run("INSERT INTO t VALUES (45)")
        db.define("later() RETURNS int", "return 3;")
        assert db.rows("TABLE plcuda.activity") == []
    assert db.rows("SELECT total('t'), together('echo', 2), later()") == [(100, 2, 3)]


@pytest.mark.parametrize("setting", ["enabled = off", "max_workers = 2"])
def test_a_session_cannot_change_what_is_server_wide(db, setting):
    with pytest.raises(psycopg.errors.CantChangeRuntimeParam):
        db.run(f"SET plcuda.{setting}")
