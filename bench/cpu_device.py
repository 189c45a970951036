"""Kernels on the CPU device, beside plain C++ and SQL."""

import itertools
import subprocess
from pathlib import Path

from bench.calls import DOT_PRODUCT, value
from bench.report import Report, figures, seconds
from tools.cluster import PROJECT, Cluster, Connection

ELEMENTS = 10_000_000
ROUNDS = 20


def elementwise(db: Connection, directory: Path, report: Report) -> None:
    peer = directory / "threaded_loop"
    source = PROJECT / "bench/threaded_loop.cpp"
    subprocess.run(["g++", "-std=c++20", "-O3", source, "-o", peer], check=True)

    def kernel(grid_stride: bool, rounds: int) -> float:
        return float(value(db, f"SELECT time_elementwise({ELEMENTS}, {rounds}, {grid_stride})"))

    def plain(mode: str) -> float:
        return float(subprocess.check_output([peer, mode, str(ELEMENTS), str(ROUNDS)]))

    timings = figures(
        {
            "the CPU device, a thread an element": lambda: kernel(False, ROUNDS),
            "a threaded C++ loop": lambda: plain("sum"),
            "a threaded memcpy": lambda: plain("copy"),
            "the CPU device, a grid-stride loop": lambda: kernel(True, 2),
        }
    )
    ours, loop, floor, striding = timings
    report.section("CPU device: y = a * x + y over 10M real", *timings)
    report.at_most(ours, loop, 2)
    report.at_most(ours, floor)
    report.at_most(striding, loop)


def dot_product(db: Connection, report: Report) -> None:
    def route(name: str) -> float:
        return float(value(db, f"SELECT time_dot('{name}')"))

    timings = figures(
        {
            "the CPU device": lambda: route("kernel"),
            "a plain loop in host code": lambda: route("loop"),
            "sum(x * y), unnest in the select list": lambda: route("select list"),
            "sum(x * y), unnest in FROM": lambda: route("from"),
        }
    )
    ours, floor, *peers = timings
    report.section("CPU device: dot product of two arrays of 1M real", *timings)
    report.faster(ours, min(peers, key=lambda peer: peer.value), 1)
    report.at_most(ours, floor)


def overheads(db: Connection, report: Report) -> None:
    rows = 100_000
    query = f"SELECT count(one_kernel(i)) FROM generate_series(1, {rows}) AS i"
    script = DOT_PRODUCT.read_text().replace("CREATE FUNCTION", "CREATE OR REPLACE FUNCTION")
    # Each differs, so that none is in the cache.
    scripts = (script.replace("#plcuda_begin", f"#plcuda_begin\n// {n}") for n in itertools.count())
    timings = figures(
        {
            "a warm call that launches one kernel": lambda: seconds(lambda: value(db, query))
            / rows,
            "compiling the dot product": lambda: seconds(
                lambda: db.execute(next(scripts).encode())
            ),
        },
        rounds=3,
    )
    report.section("CPU device: fixed costs", *timings)


def run(cluster: Cluster, report: Report) -> None:
    with cluster.connect() as db:
        db.execute("CREATE SCHEMA cpu_bench; SET search_path = cpu_bench, public")
        db.execute("SET plcuda.device_type = cpu; SET work_mem = '1GB'")
        db.execute(DOT_PRODUCT.read_bytes())
        db.execute((PROJECT / "bench/cpu_device.sql").read_bytes())
        elementwise(db, cluster.home, report)
        dot_product(db, report)
        overheads(db, report)
