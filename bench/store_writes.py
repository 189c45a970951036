"""Writing to a durable gstore_fdw table, beside a logged heap table. It needs no GPU."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bench.calls import value
from bench.matrix import LINEAR_TOLERANCE
from bench.report import Figure, Report, figures, seconds
from bench.stores import (
    BLOCK,
    DATABASE,
    NARROW,
    checked_seconds,
    create_store,
    drop_store,
    expect,
    narrow_rows,
    narrow_sum,
    scratch_database,
)
from tools.cluster import Cluster, Connection
from tools.processes import status_bytes

ROWS = 10_000_000
TRANSACTIONS = 10_000
# What "does not grow" allows for noise. Growth in proportion would give 4 for the memory, and
# 19 for the inserts.
FLAT_TOLERANCE = 1.25

# The loop runs in the server, so that a client's round trips do not hide the insert's cost.
INSERT_SINGLY = """
DO $$
BEGIN
  FOR i IN {first}..{last} LOOP
    INSERT INTO {table} VALUES (i, ((i - 1) % {block} + 1) % 251, ((i - 1) % {block} + 1) % 7);
    {commit}
  END LOOP;
END
$$"""


def sum_of(table: str) -> str:
    return f"SELECT sum(id + (x + y)::int) FROM {table}"


@contextmanager
def new_table(db: Connection, kind: str, name: str, expected_sum: int) -> Iterator[None]:
    """An empty "store" or "heap", whose rows are checked before it is dropped."""
    if kind == "store":
        create_store(db, name, NARROW, durable=True)
    else:
        db.execute(f"CREATE TABLE {name} {NARROW}")
    yield
    expect(f"the {kind}", value(db, sum_of(name)), expected_sum)
    if kind == "store":
        drop_store(db, name)
    else:
        db.execute(f"DROP TABLE {name}")


@contextmanager
def watching_memory(pid: int, samples: list[int]) -> Iterator[None]:
    """Samples, because the kernel's own high-water mark counts shared buffers too."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            samples.append(status_bytes(pid, "RssAnon"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def bulk_load(cluster: Cluster, db: Connection, report: Report) -> None:
    file = cluster.home / "narrow.copy"
    db.execute(f"CREATE UNLOGGED TABLE source AS {narrow_rows(ROWS)}")
    db.execute("VACUUM ANALYZE source")
    db.execute(f"COPY source TO '{file}' (FORMAT binary)")
    insert = "INSERT INTO target SELECT * FROM source"
    copy = f"COPY target FROM '{file}' (FORMAT binary)"
    memory: dict[tuple[str, str], list[int]] = {}

    def load(kind: str, statement: str, copies: int = 1) -> float:
        # A new backend holds no memory from an earlier load.
        with (
            new_table(db, kind, "target", copies * narrow_sum(ROWS)),
            cluster.connect(DATABASE) as loader,
            watching_memory(loader.info.backend_pid, memory.setdefault((kind, statement), [])),
        ):
            return seconds(lambda: loader.execute(statement))

    def source_alone(statement: str) -> float:
        with db.transaction(force_rollback=True):
            db.execute(f"CREATE TABLE target {NARROW}")
            db.execute("SET LOCAL max_parallel_workers_per_gather = 0")
            return seconds(lambda: db.execute(f"{statement} WHERE y < 0"))

    for title, statement in [("INSERT ... SELECT", insert), ("binary COPY", copy)]:
        measurements = {
            "a durable store": partial(load, "store", statement),
            "a logged heap table": partial(load, "heap", statement),
            "the same statement, rejecting every row": partial(source_alone, statement),
        }
        # The source was just written, so it is cached without a warm-up.
        ours, heap, floor = figures(measurements, rounds=2, warm_ups=0)
        report.section(f"Loading {ROWS:,} narrow rows by {title}", ours, heap, floor)
        report.faster(ours, heap, 2)
        report.at_most(ours, floor)
    file.unlink()

    fourfold = insert + 3 * " UNION ALL SELECT * FROM source"
    load("store", fourfold, copies=4)
    db.execute("DROP TABLE source")
    with cluster.connect(DATABASE) as idle:
        floor = Figure("an idle backend", status_bytes(idle.info.backend_pid, "RssAnon"), "B")
    large = Figure(f"a store, {4 * ROWS:,} rows", max(memory["store", fourfold]), "B")
    small = Figure(f"a store, {ROWS:,} rows", max(memory["store", insert]), "B")
    copied = Figure("the same by COPY", max(memory["store", copy]), "B")
    heap = Figure(f"a heap table, {ROWS:,} rows", max(memory["heap", insert]), "B")
    report.section("Peak private memory of a loading backend", large, small, copied, heap, floor)
    report.at_most(large, small, FLAT_TOLERANCE)


def insert_singly(db: Connection, table: str, after: int, count: int, commit: bool) -> float:
    loop = INSERT_SINGLY.format(
        table=table,
        first=after + 1,
        last=after + count,
        block=BLOCK,
        commit="COMMIT;" if commit else "",
    )
    return seconds(lambda: db.execute(loop))


def small_transactions(db: Connection, report: Report) -> None:
    total = narrow_sum(TRANSACTIONS)
    with (
        new_table(db, "store", "trickled", total),
        new_table(db, "store", "bulk", total),
        new_table(db, "heap", "heap", total),
    ):
        db.execute(f"INSERT INTO bulk {narrow_rows(TRANSACTIONS)}")
        times: dict[str, list[float]] = {"trickled": [], "heap": []}
        for after in range(0, TRANSACTIONS, BLOCK):
            for table, each in times.items():
                each.append(insert_singly(db, table, after, BLOCK, commit=True) / BLOCK)
        last = Figure("a store, the last thousand", times["trickled"][-1])
        first = Figure("a store, the first thousand", times["trickled"][0])
        heap = Figure("a heap table, the last thousand", times["heap"][-1])
        heap_first = Figure("a heap table, the first thousand", times["heap"][0])
        title = f"An insert, in {TRANSACTIONS:,} single-row transactions without fsync"
        report.section(title, last, first, heap, heap_first)
        report.at_most(last, first, FLAT_TOLERANCE)
        report.at_most(last, heap)

        tables = {"that store": "trickled", "a bulk-loaded store": "bulk", "a heap table": "heap"}
        ours, bulk, heap = figures(
            {name: partial(checked_seconds, db, sum_of(t), total) for name, t in tables.items()},
            rounds=51,
        )
        report.section("A scan of those rows, with no vacuum or compaction", ours, bulk, heap)
        report.at_most(ours, bulk, 2)
        report.at_most(ours, heap)


def one_transaction(db: Connection, report: Report) -> None:
    def fill(kind: str, count: int) -> float:
        with new_table(db, kind, "target", narrow_sum(count)):
            return insert_singly(db, "target", 0, count, commit=False)

    measurements = {
        f"a {kind}, {count:,} inserts": partial(fill, kind, count)
        for kind in ("store", "heap")
        for count in (100_000, 10_000)
    }
    timings = figures(measurements, rounds=2, warm_ups=0)
    many, few, heap, _ = timings
    report.section("Single-row inserts in one transaction", *timings)
    report.at_most(many, few, 10 * LINEAR_TOLERANCE)
    report.at_most(many, heap)


def run(cluster: Cluster, report: Report) -> None:
    with scratch_database(cluster), cluster.connect(DATABASE) as db:
        # These come first, before the disk is busy with the pages of the large loads.
        small_transactions(db, report)
        one_transaction(db, report)
        bulk_load(cluster, db, report)
