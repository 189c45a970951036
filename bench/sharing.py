"""Many callers on one GPU: the shared worker, asynchronous calls, and the bound on workers."""

import contextlib
import itertools
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import psycopg

from bench import pgbench
from bench.calls import Bare, value
from bench.report import Figure, Report, figures, seconds
from bench.summary import Work
from tools import processes
from tools.cluster import PROJECT, Cluster, Connection
from tools.gpu import usable_device

KERNEL_SECONDS = 100e-6
MAX_WORKERS = 4
CLIENTS = 200
LOAD_SECONDS = int(os.environ.get("LOAD_SECONDS", "30"))
CALLS_IN_A_BATCH = 100


def checked(function: str, cycles: int, calls: int = 1) -> str:
    """A statement that fails unless every answer is right."""
    if calls == 1:
        return f"SELECT 1 / ({function}(:x, {cycles}) - 1 = :x)::int"
    right = f"bool_and({function}(i, {cycles}) - 1 = i)"
    return f"SELECT 1 / {right}::int FROM generate_series(1, {calls}) AS i"


def create_functions(connection: Connection) -> int:
    """Returns the device's cycles a second."""
    connection.execute((PROJECT / "bench/sharing.sql").read_bytes())
    return int(value(connection, "SELECT cycles_a_second()"))


def eight_connections(
    cluster: Cluster, bare: Bare, clock: int, batches: list[int], report: Report
) -> None:
    cycles = int(clock * KERNEL_SECONDS)

    def rate(name: str, function: str, clients: int, calls: int, duration: int = 3) -> Figure:
        load = pgbench.run(cluster, checked(function, cycles, calls), clients, duration)
        return Figure(name, load.statements_a_second * calls, "/s")

    floors = [
        Figure(f"a bare program, {count}", 1 / bare.run(mode, cycles), "/s")
        for count, mode in [("one stream", "one_stream"), ("eight streams", "eight_streams")]
    ]
    for calls in batches:
        ours = rate("eight connections", "busy_shared", 8, calls)
        one = rate("one connection", "busy_shared", 1, calls)
        private = rate("eight connections, private workers", "busy_private", 8, calls, 5)
        peer = rate("eight PL/Python + CuPy connections", "busy_cupy", 8, calls, 10)
        report.section(f"Kernels of 100 us, {calls} a statement", ours, one, private, peer, *floors)
        report.at_least(ours, one, 6)
        report.at_least(ours, peer, 10)
        report.at_least(ours, floors[1])
        if calls == 1:
            report.headline(Work.EIGHT_CONNECTIONS, ours, peer, floors[1])


def eight_submissions(connection: Connection, cycles: int, report: Report) -> None:
    def timed(query: str) -> Callable[[], float]:
        return lambda: seconds(lambda: value(connection, query))

    in_turn = f"SELECT count(busy_shared(i, {cycles})) FROM generate_series(1, 8) AS i"
    measurements = {
        "submitted together": timed(f"SELECT eight_submitted({cycles})"),
        "called in turn": timed(in_turn),
        "a single call": timed(f"SELECT busy_shared(1, {cycles})"),
    }
    ours, peer, floor = figures(measurements, rounds=15, warm_ups=2)
    report.section("Eight calls of 10 ms from one connection", ours, peer, floor)
    report.faster(ours, peer, 6)


def first_call(cluster: Cluster, report: Report) -> None:
    def in_new_connection(query: str) -> Callable[[], float]:
        def measure() -> float:
            with cluster.connect() as connection:
                return seconds(lambda: connection.execute(query.encode()))

        return measure

    measurements = {
        "plcuda": in_new_connection("SELECT busy_shared(1, 0)"),
        "LOAD 'plcuda' alone": in_new_connection("LOAD 'plcuda'"),
        "LOAD of the smallest contrib module": in_new_connection("LOAD 'tcn'"),
        "a built-in function": in_new_connection("SELECT abs(1)"),
    }
    timings = figures(measurements, rounds=101)
    report.section("A new connection's first call of a loaded concurrent function", *timings)
    report.at_most(timings[0], Figure("5 ms", 5e-3), 1)


def device_bytes() -> int:
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query)) << 20


def reconfigure(connection: Connection, setting: str) -> None:
    connection.execute(f"ALTER SYSTEM {setting}".encode())
    connection.execute("SELECT pg_reload_conf()")
    time.sleep(0.2)


def end_all_workers(connection: Connection) -> None:
    reconfigure(connection, "SET plcuda.enabled = off")
    processes.wait_until(lambda: value(connection, "SELECT count(*) FROM plcuda.activity") == 0)
    reconfigure(connection, "RESET plcuda.enabled")


@contextlib.contextmanager
def repeating(*actions: Callable[[], object]) -> Iterator[None]:
    """Runs each over and over, on a thread of its own."""
    stop = threading.Event()

    def repeat(action: Callable[[], object]) -> None:
        while not stop.is_set():
            action()

    with ThreadPoolExecutor(len(actions)) as threads:
        running = [threads.submit(repeat, action) for action in actions]
        try:
            yield
        finally:
            stop.set()
    for each in running:
        each.result()


class Troublemakers:
    """A client whose calls crash, on the host and the device in turn, and one that is cancelled."""

    def __init__(self, cluster: Cluster, function: str, cycles_a_second: int) -> None:
        self.function = function
        self.long_cycles = 3 * cycles_a_second
        self.modes = itertools.cycle([1, 2])
        self.crashes = self.cancels = 0
        self.crasher, self.canceller = cluster.connect(), cluster.connect()
        self.canceller.execute("SET statement_timeout = '1s'")

    def crash(self) -> None:
        with contextlib.suppress(psycopg.errors.ExternalRoutineException):
            value(self.crasher, f"SELECT {self.function}(1, 0, {next(self.modes)})")
            raise AssertionError("a crash went unnoticed")
        self.crashes += 1

    def be_cancelled(self) -> None:
        with contextlib.suppress(psycopg.errors.QueryCanceled):
            value(self.canceller, f"SELECT {self.function}(1, {self.long_cycles})")
            raise AssertionError("a cancel went unnoticed")
        self.cancels += 1

    def close(self) -> None:
        self.crasher.close()
        self.canceller.close()


def many_clients(cluster: Cluster, connection: Connection, clock: int, report: Report) -> None:
    cycles = int(clock * KERNEL_SECONDS)
    reconfigure(connection, f"SET plcuda.max_workers = {MAX_WORKERS}")
    end_all_workers(connection)
    unused = device_bytes()
    value(connection, "SELECT busy_shared(1, 0), busy_private(1, 0)")
    allowed = Figure("five contexts", (device_bytes() - unused) / 2 * (MAX_WORKERS + 1), "B")
    samples = []

    def sample_memory() -> None:
        samples.append(device_bytes() - unused)
        time.sleep(0.2)

    for kind, has_faults in itertools.product(["shared", "private"], [False, True]):
        statement = checked(f"busy_{kind}", cycles)
        title = f"{CLIENTS} clients, {kind} workers" + (", with faults" if has_faults else "")
        samples.clear()
        with (
            report.surviving(title),
            contextlib.closing(Troublemakers(cluster, f"busy_{kind}", clock)) as trouble,
        ):
            faults = [trouble.crash, trouble.be_cancelled] if has_faults else []
            with repeating(sample_memory, *faults):
                load = pgbench.run(cluster, statement, CLIENTS, LOAD_SECONDS)
            ours = Figure("calls, every answer right", load.statements_a_second, "/s")
            peak = Figure("peak device memory", max(samples), "B")
            report.section(title, ours, Figure("the longest wait", load.longest_seconds), peak)
            # Lanes and their streams take a little, and a sixth context would add a fifth.
            report.at_most(peak, allowed, 1.1)
            if has_faults:
                print(f"  {trouble.crashes} crashes and {trouble.cancels} cancels")
                continue
            few = pgbench.run(cluster, statement, MAX_WORKERS, 5).statements_a_second
            report.show(four := Figure("four clients", few, "/s"))
            report.at_least(ours, four, 0.5 if kind == "private" else None)
    reconfigure(connection, "RESET plcuda.max_workers")


def run(cluster: Cluster, report: Report) -> None:
    if usable_device() != "gpu":
        report.skipped("Many callers", "needs a GPU")
        return
    with cluster.connect() as connection:
        clock = create_functions(connection)
        with report.surviving("The first call"):
            first_call(cluster, report)
        with report.surviving("Eight submissions"):
            eight_submissions(connection, clock // 100, report)
        with report.surviving("Eight connections"):
            eight_connections(cluster, Bare(cluster.home), clock, [1, CALLS_IN_A_BATCH], report)
        many_clients(cluster, connection, clock, report)
        end_all_workers(connection)
