"""The Python client: loading stores, and opening one against fetching it."""

import os
import subprocess
import warnings
from functools import partial
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray

import plcuda
from bench.calls import value
from bench.report import Figure, Report, figures, seconds
from bench.stores import DATABASE, create_store, drop_store, expect, scratch_database
from tools.cluster import Cluster, Connection
from tools.gpu import usable_device

OPENED_ROWS = 1_000_000
OPENED_WIDTH = 1024
CPU_DIVISOR = 20
PEER_DIVISOR = 50  # Row by row it would take minutes, so the peer loads only the first rows.

Columns = dict[str, NDArray[Any]]


def write_rows(db: Connection, data: Columns, types: list[str]) -> None:
    with db.cursor().copy("COPY target FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(types)
        for row in zip(*[column.tolist() for column in data.values()], strict=True):
            copy.write_row(row)


def compare_loads(
    cluster: Cluster, db: Connection, title: str, data: Columns, types: list[str], report: Report
) -> None:
    rows = len(next(iter(data.values())))
    few = {name: column[: rows // PEER_DIVISOR] for name, column in data.items()}
    file = cluster.home / "client.copy"
    definition = f"({', '.join(map(' '.join, zip(data, types, strict=True)))})"

    def rate(name: str, load: partial[Any], count: int) -> Figure:
        times = []
        for _ in range(3):
            create_store(db, "target", definition, durable=False)
            times.append(seconds(load))
            expect(name, value(db, "SELECT gstore_fdw_nitems('target')"), count)
            if not file.exists():
                db.execute(f"COPY (TABLE target) TO '{file}' (FORMAT binary)")
            drop_store(db, "target")
        return Figure(name, count / sorted(times)[1], "/s")

    ours = rate("plcuda.load", partial(plcuda.load, db, "target", data, progress=False), rows)
    from_file = partial(db.execute, f"COPY target FROM '{file}' (FORMAT binary)")
    others = [rate("the server's COPY from a file of the same bytes", from_file, rows)]
    if "bit" not in definition:  # psycopg has no binary form for bit strings.
        name = f"psycopg's write_row ({psycopg.pq.__impl__} implementation)"
        others.append(rate(name, partial(write_rows, db, few, types), rows // PEER_DIVISOR))
    file.unlink()
    report.section(f"Rows loaded into an unlogged store: {rows:,} of {title}", ours, *others)
    for other in others:
        report.at_least(ours, other)


def loading(cluster: Cluster, db: Connection, divisor: int, report: Report) -> None:
    random = np.random.default_rng(0)
    vectors = {"emb": random.random((400_000 // divisor, 128), np.float32)}
    compare_loads(cluster, db, "128 float32", vectors, ["real[]"], report)
    flat = {f"c{i}": random.random(2_000_000 // divisor, np.float32) for i in range(17)}
    compare_loads(cluster, db, "17 columns", flat, ["real"] * 17, report)
    bits = {"bits": random.integers(0, 256, (2_000_000 // divisor, 128), np.uint8)}
    compare_loads(cluster, db, "1,024 packed bits", bits, ["bit(1024)"], report)


def opening(cluster: Cluster, db: Connection, rows: int, report: Report) -> None:
    on_gpu = usable_device() == "gpu"
    warnings.simplefilter("error" if on_gpu else "ignore", plcuda.HostFallbackWarning)
    emb = np.random.default_rng(0).random((rows, OPENED_WIDTH), np.float32)
    create_store(db, "large", "(emb real[])", durable=False)
    plcuda.load(db, "large", {"emb": emb}, progress=False)

    def open_and_close() -> float:
        return seconds(lambda: plcuda.open(db, "large").close())

    def export_and_release() -> float:
        query = "SELECT plcuda.gstore_release(plcuda.gstore_export('large'))"
        return seconds(lambda: db.execute(query))

    def fetch() -> None:
        """psql is a faster client than Python, and here it keeps nothing."""
        psql = [str(cluster.installation.bindir / "psql"), "-Xq", "-d", DATABASE, "-c"]
        command = [*psql, "COPY (TABLE large) TO STDOUT (FORMAT binary)"]
        environment = cluster.client_environment()
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)

    first = Figure("the first, which starts the device in both processes", open_and_close())
    (cold,) = figures({"with no image loaded, so from disk": open_and_close}, 3, warm_ups=0)
    db.execute("SELECT plcuda.gstore_prewarm('large')")
    ours, floor = figures(
        {"with the image loaded": open_and_close, "the server's export alone": export_and_release}
    )
    peer = Figure("binary COPY to psql", seconds(fetch))
    with plcuda.open(db, "large") as t:
        opened = t["emb"].to_numpy() if on_gpu else t["emb"]
    expect("comparing the opened column", np.array_equal(opened, emb), True)

    title = f"plcuda.open and close of {emb.nbytes / 1e9:.2f} GB, on {t.device}"
    report.section(title, ours, cold, first, peer, floor)
    report.faster(ours, peer, 100 if on_gpu else None)
    report.faster(cold, Figure(f"{peer.name}, with no image loaded", peer.value))
    report.at_most(ours, floor)


def run(cluster: Cluster, report: Report) -> None:
    divisor = 1 if usable_device() == "gpu" or os.environ.get("FULL_SIZE") else CPU_DIVISOR
    with scratch_database(cluster), cluster.connect(DATABASE) as db:
        with report.surviving("Loading from Python"):
            loading(cluster, db, divisor, report)
        with report.surviving("Opening from Python"):
            opening(cluster, db, OPENED_ROWS // divisor, report)
