"""Queries that run as one kernel, and row functions outside a store."""

import importlib.util
import itertools
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.calls import value
from bench.report import Figure, Report, figures, medians, seconds
from bench.stores import (
    DATABASE,
    checked_seconds,
    create_store,
    expect,
    read_seconds,
    scratch_database,
    server_seconds,
    statement,
)
from bench.summary import Work
from tools.cluster import PROJECT, Cluster, Connection
from tools.gpu import usable_device
from tools.toolkit import find_cuda_home

ROWS = 100_000_000
CPU_DIVISOR = 20
PERIOD = 100_000
COLUMNS = "(lat float8, lon float8, x real, y real, fare real)"
HEAP_ROW_BYTES = 64

SUM = "SELECT sum(x * y) FROM {} WHERE x > 0.5"
NEAR = "SELECT count(*), avg(fare) FROM {} WHERE {}(lat, lon, 40.75, -73.98) < 5"


@contextmanager
def room_for_the_heap(cluster: Cluster, rows: int) -> Iterator[None]:
    """A scan fills the buffer cache only if its table takes less than a quarter of it."""
    cores = os.cpu_count() or 1
    settings = {
        "shared_buffers": f"{5 * rows * HEAP_ROW_BYTES >> 20}MB",
        "max_worker_processes": cores + 8,
        "max_parallel_workers": cores,
        "max_parallel_workers_per_gather": cores - 1,
    }
    with cluster.connect() as admin:
        for name, setting in settings.items():
            admin.execute(f"ALTER SYSTEM SET {name} = '{setting}'")
    cluster.restart()
    yield
    with cluster.connect() as admin:
        for name in settings:
            admin.execute(f"ALTER SYSTEM RESET {name}")
    cluster.restart()


def load(cluster: Cluster, rows: int) -> None:
    """The rows repeat, so that the right answers come from a small table."""
    with cluster.connect(DATABASE) as db:
        db.execute(f"CREATE TABLE period {COLUMNS}; SELECT setseed(0.5)")
        db.execute(
            "INSERT INTO period SELECT 40.5 + random() / 2, -74.25 + random() / 2, random(), "
            f"random(), 3 + 50 * random() FROM generate_series(1, {PERIOD})"
        )
        db.execute(f"CREATE UNLOGGED TABLE heap {COLUMNS} WITH (parallel_workers = 1024)")
        create_store(db, "trips", COLUMNS, durable=False)

    def run_script(script: str) -> None:
        with cluster.connect(DATABASE) as db:
            db.execute(script.encode())

    def insert(table: str, count: int) -> str:
        return f"INSERT INTO {table} SELECT period.* FROM generate_series(1, {count}), period"

    scripts = [(PROJECT / f"bench/{name}.sql").read_text() for name in ["pushdown", "pure_read"]]
    scripts += [insert("trips", rows // PERIOD), *[insert("heap", rows // PERIOD // 10)] * 10]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(run_script, scripts))
    run_script("VACUUM (FREEZE, ANALYZE) heap")


def expect_near(what: str, answer: float, expected: float, tolerance: float = 1e-6) -> None:
    expect(what, answer, answer if math.isclose(answer, expected, rel_tol=tolerance) else expected)


def timed(
    db: Connection, query: str, expected: tuple[float, ...], repeats: int = 1
) -> Callable[[], float]:
    run = statement(db, query)

    def once() -> float:
        start = time.perf_counter()
        result = run()
        elapsed = time.perf_counter() - start
        for column, right in enumerate(expected):
            expect_near(query, float(result.get_value(0, column)), right)
        return elapsed

    return lambda: statistics.median(once() for _ in range(repeats))


def kernel_seconds(db: Connection, query: str) -> float:
    node = value(db, f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"]
    expect(f"the work left to PostgreSQL in {query}", node.get("Plans"), None)
    return float(node["Kernel Time"]) / 1e3


def torch_routes(db: Connection, repeats: int, total: float) -> dict[str, Callable[[], float]]:
    """Not in PL/Python, where torch.compile makes a later parallel query hang."""
    if not importlib.util.find_spec("torch"):
        return {}
    import torch

    on_gpu = usable_device() == "gpu"
    period = db.execute("SELECT x, y FROM period").fetchall()
    tensors = [
        torch.tensor(column, device="cuda" if on_gpu else "cpu").repeat(repeats)
        for column in zip(*period, strict=True)
    ]
    forms = {
        "where": lambda x, y: torch.where(x > 0.5, x * y, 0.0).sum(),
        "mask": lambda x, y: (x * y)[x > 0.5].sum(),
        "dot": lambda x, y: torch.dot(torch.nn.functional.threshold(x, 0.5, 0), y),
    }
    if on_gpu:
        forms["compiled"] = torch.compile(forms["where"])

    def timed_form(name: str) -> float:
        def once() -> None:  # It adds in single precision.
            expect_near(f"PyTorch's {name}", forms[name](*tensors).item(), total, 1e-2)

        return statistics.median(seconds(once) for _ in range(15))

    return {f"PyTorch, {name}": partial(timed_form, name) for name in forms}


def filtered_sum(db: Connection, rows: int, report: Report) -> None:
    repeats = rows // PERIOD
    total = repeats * value(db, "SELECT sum((x * y)::float8) FROM period WHERE x > 0.5")
    timings = figures(
        {
            "plcuda": timed(db, SUM.format("trips"), (total,), 25),
            "the same inside the server": partial(server_seconds, db, SUM.format("trips")),
            "SELECT 1": timed(db, "SELECT 1", (1,), 25),
            "its kernel, with the launch and the fetch": partial(
                kernel_seconds, db, SUM.format("trips")
            ),
            "reading the two columns once": partial(read_seconds, db, 8 * rows),
            # Its sum in single precision is too far off to check.
            "parallel PostgreSQL": timed(db, SUM.format("heap"), ()),
            **torch_routes(db, repeats, total),
        },
        rounds=5,
    )
    ours, _, _, _, floor, postgres, *torch = timings
    report.section(f"{SUM.format('trips')}, on {rows:,} rows", *timings)
    report.faster(ours, postgres, 500)
    report.at_most(ours, floor, 2)
    if not torch:
        report.skipped("PyTorch", "it is not installed")
        return
    report.faster(ours, min(torch[:3], key=lambda each: each.value), 2)
    for compiled in torch[3:]:
        report.faster(ours, compiled)


def haversine(db: Connection, rows: int, report: Report) -> None:
    ((count, fare),) = db.execute(NEAR.format("period", "sql_haversine")).fetchall()
    answer = (count * rows // PERIOD, fare)
    by_hand = "SELECT count_near('trips', 40.75, -73.98, 5)"
    ours, floor, postgres = figures(
        {
            "plcuda": timed(db, NEAR.format("trips", "haversine"), answer, 5),
            "a whole CUDA program that only counts": timed(db, by_hand, answer[:1], 5),
            "parallel PostgreSQL": timed(db, NEAR.format("heap", "sql_haversine"), answer),
        },
        rounds=3,
    )
    report.section(f"The haversine query, on {rows:,} rows", ours, floor, postgres)
    report.faster(ours, postgres, 500)
    report.at_most(ours, floor)
    report.headline(Work.DISTANCE_QUERY, ours, postgres, floor)


def new_shapes(cluster: Cluster, db: Connection, report: Report) -> None:
    """With no GPU, NVRTC still compiles, and PostgreSQL then answers."""
    if not (toolkit := find_cuda_home()):
        report.skipped("A query shape seen for the first time", "needs the CUDA toolkit")
        return
    create_store(db, "few", COLUMNS, durable=False)
    db.execute("INSERT INTO few SELECT * FROM period LIMIT 100")
    db.execute("SET plcuda.pushdown_min_rows = 1; SET plcuda.device_type = gpu")
    aggregates = itertools.product(["min", "max", "sum", "avg"], ["x", "y", "lat", "lon", "fare"])

    def added_seconds(template: str) -> float:
        query = template.replace(" FROM", ", {}({}) FROM".format(*next(aggregates)))
        first, second = (seconds(lambda: db.execute(query.encode())) for _ in range(2))
        return first - second

    queries = {"the sum": SUM.format("few"), "haversine": NEAR.format("few", "haversine")}
    nvrtc = [cluster.installation.pkglibdir / "plcuda/plcuda-nvrtc", toolkit / "lib64"]
    bare = [*nvrtc, PROJECT / "bench/bare_haversine.cu", cluster.home / "bare.cubin"]
    *timings, floor = figures(
        {
            **{name: partial(added_seconds, query) for name, query in queries.items()},
            "NVRTC on a bare haversine kernel": lambda: seconds(
                lambda: subprocess.check_call([*map(str, bare), "-arch=sm_90"])
            ),
        }
    )
    db.execute("RESET plcuda.pushdown_min_rows; RESET plcuda.device_type")
    report.section("What a query shape adds when it is seen for the first time", *timings, floor)
    for timing in timings:
        report.at_most(timing, Figure(f"300 ms, for {timing.name}", 0.3), 1)


def heap_rows(db: Connection, report: Report) -> None:
    def per_row(expression: str) -> float:
        return checked_seconds(db, f"SELECT count({expression}) FROM period", PERIOD) / PERIOD

    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "round_trip")
        source = PROJECT / "bench/round_trip.cpp"
        subprocess.run(["g++", "-std=c++20", "-O2", source, "-o", program], check=True)
        ours, floor, heavy, builtin = medians(
            partial(per_row, "plus_one(lat)"),
            lambda: float(subprocess.check_output([program])),
            partial(per_row, "haversine(lat, lon, 40.75, -73.98)"),
            partial(per_row, "lat + 1"),
        )
    timings = [
        Figure("plus_one(lat)", ours),
        Figure("a spinning round trip between two processes", floor),
        Figure("haversine", heavy),
        Figure("lat + 1, in SQL", builtin),
    ]
    report.section("A row function on a heap table, for each row", *timings)
    report.at_most(timings[0], timings[1], 8)


def run(cluster: Cluster, report: Report) -> None:
    is_full_size = usable_device() == "gpu" or os.environ.get("FULL_SIZE")
    rows = ROWS if is_full_size else ROWS // CPU_DIVISOR
    if usable_device() != "gpu":
        print("\nQueries on the CPU device. The targets for whole tables are set for a GPU.")
    with room_for_the_heap(cluster, rows), scratch_database(cluster):
        load(cluster, rows)
        sections: dict[str, Callable[[Connection], None]] = {
            "A filtered sum": lambda db: filtered_sum(db, rows, report),
            "Haversine": lambda db: haversine(db, rows, report),
            "New shapes": lambda db: new_shapes(cluster, db, report),
            "Heap rows": lambda db: heap_rows(db, report),
        }
        for title, section in sections.items():
            with report.surviving(title), cluster.connect(DATABASE) as db:
                section(db)
