"""The typed interface: arguments, sets, compile time, specialisation and nested launches."""

import math
import os
import re
import subprocess
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.calls import (
    DOT_PRODUCT,
    LARGE,
    SMALL,
    Bare,
    create_cupy_routes,
    create_vectors,
    dot_product,
    value,
)
from bench.report import Figure, Report, figures, seconds
from bench.stores import checked_seconds, expect
from bench.summary import Work
from tools.cluster import PROJECT, Cluster, Connection
from tools.gpu import usable_device
from tools.toolkit import cuda_home, find_cuda_home

SCHEMA = "typed_bench"
ROWS = 10_000_000
DRAWS, TRIALS = 31, 50_000_000
PICTURE_SIZE, MOST_STEPS = 4096, 250_000


def connect(cluster: Cluster) -> Connection:
    db = cluster.connect()
    db.execute(f"SET search_path = {SCHEMA}, public; SET statement_timeout = '1min'")
    return db


def functions(path: str) -> list[str]:
    return re.findall(r"^CREATE FUNCTION.*?^\$\$;", (PROJECT / path).read_text(), re.M | re.S)


def prepare(cluster: Cluster, on_gpu: bool, report: Report) -> Future[Bare] | None:
    """Compiles and loads everything at once. A failure costs only the sections that need it."""
    scripts = functions("bench/typed.sql")
    steps: list[Callable[[Connection], object]] = []
    if on_gpu:
        (specialised,) = functions("examples/specialised_median.sql")
        general = specialised.replace("#plcuda_specialize k\n", "")
        scripts += [
            DOT_PRODUCT.read_text(),
            *functions("examples/typed_dot_product.sql"),
            *functions("examples/mandelbrot.sql"),
            f"{specialised} SELECT median_variance({DRAWS}, 1)",
            general.replace("median_variance", "general_median_variance"),
        ]
        steps += [create_vectors, create_cupy_routes]
    steps += [partial(Connection.execute, query=script.encode()) for script in scripts]

    def take(step: Callable[[Connection], object]) -> None:
        with report.surviving("Typed: setting up"), connect(cluster) as db:
            step(db)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        bare = pool.submit(Bare, cluster.home) if on_gpu else None
        list(pool.map(take, steps))
    return bare


def dot_products(db: Connection, bare: Bare, length: int, report: Report) -> None:
    is_large = length == LARGE
    repeats = 8 if is_large else 2000
    ours, plain, floor, classic = figures(
        {
            "the typed example": lambda: dot_product(db, "typed", length, repeats),
            "one memcpy and one transfer": lambda: bare.run("transfer", 8 * length),
            "the transfer alone": lambda: bare.run("send", 8 * length),
            "the classic example": lambda: dot_product(db, "plcuda", length, repeats),
        },
        rounds=3,
        warm_ups=0,  # Each warms itself.
    )
    title = f"Typed: dot product of two arrays of {length:,} real"
    report.section(title, ours, plain, floor, classic)
    report.at_most(ours, plain, 1.3 if is_large else None)
    report.at_most(ours, floor)
    report.faster(ours, classic, 1 if is_large else None)

    # The suite "calls" shows that this is its fastest supported route.
    sent = dot_product(db, "sent", length, 2 if is_large else 200)
    peer = Figure("PL/Python + CuPy, array_send", sent)
    report.show(peer)
    report.faster(ours, peer, 80 if is_large else None)
    if is_large:
        report.headline(Work.DOT_PRODUCT, ours, peer, floor)


def row_times(cluster: Cluster, query: str, sources: dict[str, str], rounds: int) -> list[Figure]:
    with connect(cluster) as db:

        def timed(source: str, length: int) -> float:
            statement = query.format(source.format(length))
            return float(value(db, f"SELECT time_rows('{statement}', {length})"))

        for source in sources.values():
            timed(source, 1)  # Starts the worker.
        measurements = {name: partial(timed, source, ROWS) for name, source in sources.items()}
        return figures(measurements, rounds=rounds, warm_ups=0)


def compile_times(cluster: Cluster) -> list[Figure]:
    source = cluster.home / "smallest.cu"
    source.write_text("int main() {}\n")
    command: list[str | Path] = [cuda_home() / "bin/nvcc", source, "-o", source.with_suffix("")]
    (scale,) = functions("examples/scale.sql")

    with connect(cluster) as db:
        db.execute("SET plcuda.device_type = gpu")

        def create() -> float:
            uncached = scale.replace("#plcuda_begin", f"#plcuda_begin\n// {uuid.uuid4()}")
            with db.transaction(force_rollback=True):
                return seconds(lambda: db.execute(uncached.encode()))

        def build() -> float:
            return seconds(lambda: subprocess.run(command, check=True))

        measurements = {"CREATE FUNCTION, not cached": create, "nvcc on an empty main()": build}
        return figures(measurements, rounds=3, warm_ups=0)


def specialisation(db: Connection, report: Report) -> None:
    answers = set()

    def timed(function: str) -> float:
        query = f"SELECT {function}({DRAWS}, {TRIALS})"
        return seconds(lambda: answers.add(value(db, query)))

    one_trial = f"SELECT median_variance({DRAWS}, 1)"
    ours, peer, floor = figures(
        {
            "with #plcuda_specialize": lambda: timed("median_variance"),
            "the same source without it": lambda: timed("general_median_variance"),
            "a statement with one trial": lambda: seconds(lambda: value(db, one_trial)),
        },
        rounds=5,
    )
    for answer in answers:
        if not math.isclose(answer, 1 / (4 * DRAWS + 8), rel_tol=10 / math.sqrt(TRIALS)):
            raise AssertionError(f"the variance came out as {answer}")
    expect("counting the different answers", len(answers), 1)
    report.section(f"Typed: the medians of {TRIALS:,} samples of {DRAWS}", ours, peer, floor)
    report.faster(ours, peer, 1.5)


def mandelbrot(db: Connection, report: Report) -> None:
    points = PICTURE_SIZE**2
    adaptive = f"mandelbrot_adaptive({PICTURE_SIZE}, {MOST_STEPS})"
    uniform = f"mandelbrot_uniform({PICTURE_SIZE}, {MOST_STEPS})"
    comparison = f"SELECT differences(picture, {uniform}), evaluated FROM {adaptive}"
    ((different, evaluated),) = db.execute(comparison.encode()).fetchall()
    if different > points / 10_000:
        raise AssertionError(f"the pictures differ at {different} points")

    def timed(picture: str) -> Callable[[], float]:
        return lambda: checked_seconds(db, f"SELECT cardinality({picture})", points)

    ours, peer, floor = figures(
        {
            "adaptive": timed(f"({adaptive}).picture"),
            "the uniform grid": timed(uniform),
            "one step a point: the cost of the result": timed(
                f"mandelbrot_uniform({PICTURE_SIZE}, 1)"
            ),
        },
        rounds=3,
        warm_ups=0,
    )
    title = f"Typed: the Mandelbrot set, {PICTURE_SIZE:,} squared, up to {MOST_STEPS:,} steps"
    report.section(title, ours, peer, floor)
    report.faster(ours, peer)
    print(f"  => it evaluates {evaluated / points:.1%} of the points, and {different:,} differ")


def host_work(cluster: Cluster, report: Report) -> None:
    """The comparisons that need no GPU. Each has the same target, against its second figure."""
    single = {"plcuda": "one_column($1)", "unnest": "unnest($1)"}
    floor = {"generate_series, which reads no array": "generate_series(1, {})"}
    double = {"plcuda": "two_columns($1, $2)", "unnest of two arrays": "unnest($1, $2)"}
    rows = f"Typed: returning {ROWS:,} rows"
    comparisons: dict[str, Callable[[], list[Figure]]] = {
        f"{rows}, in the select list": lambda: row_times(
            cluster, "SELECT sum(a) FROM (SELECT {}) AS t (a)", single | floor, 3
        ),
        f"{rows}, in FROM": lambda: row_times(cluster, "SELECT sum(a) FROM {} AS t (a)", single, 3),
        f"{rows}, as a TABLE of two columns": lambda: row_times(
            cluster, "SELECT sum(b - a) FROM {} AS t (a, b)", double, 1
        ),
    }
    compiling = "Typed: compiling examples/scale.sql"
    if find_cuda_home():
        comparisons[compiling] = lambda: compile_times(cluster)
    else:
        report.skipped(compiling, "no CUDA toolkit")

    # Each keeps one core busy for many seconds, so with cores to spare they run side by side.
    with ThreadPoolExecutor(max(1, len(os.sched_getaffinity(0)) // 4)) as pool:
        futures = {title: pool.submit(measure) for title, measure in comparisons.items()}
        for title, future in futures.items():
            with report.surviving(title):
                ours, peer, *floors = future.result()
                report.section(title, ours, peer, *floors)
                report.at_most(ours, peer, 1.5)
                for figure in floors:
                    report.at_most(ours, figure)


def run(cluster: Cluster, report: Report) -> None:
    with cluster.connect() as db:
        db.execute(f"CREATE SCHEMA {SCHEMA}")
    bare = prepare(cluster, usable_device() == "gpu", report)

    if bare:
        with connect(cluster) as db:
            for length in (LARGE, SMALL):
                with report.surviving("Typed: dot product"):
                    dot_products(db, bare.result(), length, report)
        for section in (specialisation, mandelbrot):
            with report.surviving(f"Typed: {section.__name__}"), connect(cluster) as db:
                section(db, report)
    else:
        title = "Typed: dot product, specialisation and nested launches"
        report.skipped(title, "no NVIDIA GPU with a toolkit")

    host_work(cluster, report)
