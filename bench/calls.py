"""The cost of a PL/CUDA call: warm, with large arguments, and the first in a connection."""

import array
import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psycopg

from bench.report import Figure, Report, figures, medians, seconds
from bench.summary import Work
from tools import processes
from tools.cluster import PROJECT, Cluster, Connection, private_worker
from tools.gpu import usable_device
from tools.toolkit import cuda_home

SMALL = 10_000
LARGE = 10_000_000
# Any script that defines gpu_dot_product(real[], real[]) can be timed in its place.
DOT_PRODUCT = Path(os.environ.get("DOT_PRODUCT", PROJECT / "examples/dot_product.sql"))


def value(connection: Connection, query: str) -> Any:
    return connection.execute(query.encode()).fetchall()[0][0]


def worker_of(connection: Connection) -> int:
    worker = private_worker(connection, connection.info.backend_pid)
    assert worker
    return worker


class Bare:
    """bench/bare.cu"""

    def __init__(self, directory: Path) -> None:
        self.program = directory / "bare"
        flags = ["-O2", "-std=c++20", "-arch=native", "--default-stream=per-thread"]
        subprocess.run(
            [cuda_home() / "bin/nvcc", *flags, PROJECT / "bench/bare.cu", "-o", self.program],
            check=True,
        )

    def run(self, mode: str, size: int = 0, data: bytes = b"") -> float:
        return float(subprocess.check_output([self.program, mode, str(size)], input=data))

    def seconds_to_first_result(self) -> float:
        start = time.perf_counter()
        with subprocess.Popen([self.program, "start"], stdout=subprocess.PIPE) as process:
            assert process.stdout and process.stdout.readline()
            return time.perf_counter() - start


def warm_call(connection: Connection, bare: Bare, report: Report) -> None:
    def per_row(function: str, rows: int = 20_000) -> Callable[[], float]:
        query = f"SELECT count({function}(i)) FROM generate_series(1, {rows}) AS i"
        return lambda: seconds(lambda: value(connection, query)) / rows

    measurements = {
        "plcuda": per_row("one_kernel"),
        "a bare launch and synchronise": lambda: bare.run("launch", 20_000),
        "PL/Python + CuPy, a cached RawKernel": per_row("cupy_one_kernel"),
        "PL/Python + CuPy, an array expression": per_row("cupy_array_kernel", 5_000),
        "plcuda, host code only": per_row("host_only", 200_000),
        "plcuda, with cudaMalloc and cudaMemcpy": per_row("allocate_and_fetch", 5_000),
        "plcuda, with a __device__ variable (reloaded)": per_row("device_static", 300),
    }
    timings = figures(measurements)
    ours, floor, raw_kernel, expression, *_ = timings
    report.section("A warm call that launches one kernel and waits", *timings)
    report.at_most(ours, floor, 1.5)
    report.faster(ours, raw_kernel, 3)
    report.faster(ours, expression)
    report.headline(Work.WARM_CALL, ours, raw_kernel, floor)


def create_vectors(connection: Connection) -> None:
    connection.execute((PROJECT / "bench/dot_routes.sql").read_bytes())
    for length in (SMALL, LARGE):
        connection.execute(
            f"INSERT INTO vectors SELECT {length}, * FROM random_vectors({length})".encode()
        )


def create_cupy_routes(connection: Connection) -> None:
    connection.execute((PROJECT / "bench/cupy_dot.sql").read_bytes())


def dot_product(connection: Connection, route: str, length: int, repeats: int) -> float:
    return float(value(connection, f"SELECT time_dot('{route}', {length}, {repeats})"))


def large_arguments(connection: Connection, bare: Bare, report: Report) -> None:
    measurements = {
        "plcuda": lambda: dot_product(connection, "plcuda", LARGE, 10),
        "one memcpy and one transfer": lambda: bare.run("transfer", 8 * LARGE),
        "PL/Python + CuPy, array_send": lambda: dot_product(connection, "sent", LARGE, 1),
        "PL/Python + CuPy, lists": lambda: dot_product(connection, "lists", LARGE, 1),
        "CuPy on the array's raw memory": lambda: dot_product(connection, "memory", LARGE, 1),
    }
    timings = figures(measurements, rounds=5)
    ours, floor, *peers, raw = timings
    report.section("Dot product of two arrays of 10M real", *timings)
    report.at_most(ours, floor)
    report.faster(ours, min(peers, key=lambda peer: peer.value), 40)
    report.faster(ours, raw)


def small_arguments(connection: Connection, bare: Bare, report: Report) -> None:
    vectors = array.array("f", [0.5] * 2 * SMALL).tobytes()
    measurements = {
        "plcuda": lambda: dot_product(connection, "plcuda", SMALL, 2000),
        "one memcpy and one transfer": lambda: bare.run("transfer", 8 * SMALL),
        "a process per call": lambda: seconds(lambda: bare.run("dot", SMALL, vectors)),
        "PL/Python + CuPy, array_send": lambda: dot_product(connection, "sent", SMALL, 100),
    }
    timings = figures(measurements, rounds=5)
    ours, floor, process, peer = timings
    report.section("Dot product of two arrays of 10,000 real", *timings)
    report.at_most(ours, floor)
    report.faster(ours, process, 1000)
    report.faster(ours, peer)


def first_call(cluster: Cluster, bare: Bare, report: Report) -> None:
    def in_new_connection(function: str) -> float:
        with cluster.connect() as connection:
            backend = connection.info.backend_pid
            elapsed = seconds(lambda: value(connection, f"SELECT {function}(1)"))
            started = [backend, private_worker(connection, backend) or backend]
        processes.wait_until(lambda: not any(map(processes.exists, started)))
        return elapsed

    measurements = {
        "plcuda": lambda: in_new_connection("one_kernel"),
        "a bare CUDA process, up to its result": bare.seconds_to_first_result,
        "a bare CUDA process, with its exit": lambda: seconds(lambda: bare.run("start")),
        "plcuda, host code only": lambda: in_new_connection("host_only"),
    }
    ours, floor, *others = figures(measurements, rounds=9)
    cupy = statistics.median(in_new_connection("cupy_one_kernel") for _ in range(3))
    peer = Figure("PL/Python + CuPy", cupy)
    report.section("The first call in a new connection, build cached", ours, floor, *others, peer)
    report.at_most(ours, floor, 1.3)
    report.faster(ours, peer)
    report.headline(Work.FIRST_CALL, ours, peer, floor)


def cpu_use(connection: Connection, report: Report) -> None:
    value(connection, "SELECT long_kernel(0)")
    pids = [connection.info.backend_pid, worker_of(connection)]

    def per_second(action: Callable[[], object]) -> float:
        before = sum(map(processes.cpu_seconds, pids))
        elapsed = seconds(action)
        return (sum(map(processes.cpu_seconds, pids)) - before) / elapsed

    report.section(
        "CPU time that a backend and its worker use in a second",
        Figure("idle", per_second(lambda: time.sleep(2))),
        Figure(
            "waiting for a kernel", per_second(lambda: value(connection, "SELECT long_kernel(2)"))
        ),
    )


def cancel_delay(connection: Connection, report: Report) -> None:
    timeout = 0.2

    def delay(function: str) -> float:
        value(connection, f"SELECT {function}(0)")
        start = time.perf_counter()
        with contextlib.suppress(psycopg.errors.QueryCanceled):
            connection.execute(
                f"SET LOCAL statement_timeout = '{timeout}s'; SELECT {function}(5)".encode()
            )
        return time.perf_counter() - start - timeout

    kernel, host = medians(lambda: delay("long_kernel"), lambda: delay("long_loop"), rounds=3)
    report.section(
        "From a timeout to its error", Figure("in a kernel", kernel), Figure("in a host loop", host)
    )
    report.at_most(Figure("the slower", max(kernel, host)), Figure("one second", 1), 1)


def memory_use(connection: Connection, report: Report) -> None:
    dot_product(connection, "plcuda", SMALL, 1)
    worker = worker_of(connection)

    def used() -> int:
        return processes.channel_bytes(worker) + processes.status_bytes(worker, "RssAnon")

    before = used()
    dot_product(connection, "plcuda", LARGE, 3)
    ours = Figure("shared and worker memory, after a call", used() - before, "B")
    time.sleep(4)
    idle = Figure("the same, 4 s later", used() - before, "B")
    arguments = Figure("the arguments", 8 * LARGE, "B")
    report.section("Memory for two arrays of 10M real", ours, idle, arguments)
    report.at_most(ours, arguments, 1.125)


def create_functions(cluster: Cluster) -> None:
    with cluster.connect() as connection:
        connection.execute(DOT_PRODUCT.read_bytes())
        connection.execute((PROJECT / "bench/calls.sql").read_bytes())
        create_cupy_routes(connection)
        create_vectors(connection)


def run(cluster: Cluster, report: Report) -> None:
    if usable_device() != "gpu":
        report.skipped("PL/CUDA calls", "no NVIDIA GPU with a toolkit")
        return
    bare = Bare(cluster.home)
    create_functions(cluster)
    first_call(cluster, bare, report)
    with cluster.connect() as connection:
        cancel_delay(connection, report)
        cpu_use(connection, report)
        memory_use(connection, report)
        warm_call(connection, bare, report)
        large_arguments(connection, bare, report)
        small_arguments(connection, bare, report)
