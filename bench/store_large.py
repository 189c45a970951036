"""Part of store_images: one store of over 4 GB, from its first use to a DELETE."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.calls import value
from bench.report import Figure, Report, figures, medians, seconds
from bench.store_vectors import KINDS, create_ready_vectors, vector, vector_rows, vectors_sum
from bench.stores import DATABASE, checked_seconds, create_store, expect, read_seconds
from tools.cluster import Cluster, Connection

WIDTH = 1024
SUM = f"SELECT sum_vectors('large', {WIDTH})"


def load(db: Connection, rows: int) -> None:
    create_ready_vectors(db, WIDTH)
    create_store(db, "large", "(id int, emb real[])", durable=False)
    db.execute(f"INSERT INTO large SELECT id, emb FROM {vector_rows(rows, WIDTH)}")


def read_files(files: list[Path]) -> None:
    buffer = bytearray(256 * 1024)
    for file in files:
        with file.open("rb", buffering=0) as stream:
            while stream.readinto(buffer):
                pass


def first_use(cluster: Cluster, rows: int, report: Report) -> None:
    """The store has to be unused so far, and the only unlogged one."""
    total = vectors_sum(rows, WIDTH)

    def in_new_connection() -> float:
        with cluster.connect(DATABASE) as db:
            expect("the count of images", value(db, "SELECT count(*) FROM plcuda.gstore_images"), 0)
            return checked_seconds(db, SUM, total)

    def after_restart() -> float:
        # A shutdown that has much to write can time out, and that would empty the store.
        with cluster.connect(DATABASE) as db:
            db.execute("CHECKPOINT")
        cluster.restart()
        with cluster.connect(DATABASE) as db:
            return checked_seconds(db, SUM, total)

    def after_eviction() -> float:
        with cluster.connect(DATABASE) as db:
            checked_seconds(db, SUM, total)
            expect("evicting", value(db, "SELECT plcuda.gstore_evict('large')"), 1)
            return checked_seconds(db, SUM, total)

    after_load = Figure("after the load, which sets hint bits", in_new_connection())
    with cluster.connect(DATABASE) as db:
        size = value(db, "SELECT gstore_fdw_rawsize('large')")
        pages = cluster.data / value(
            db, "SELECT pg_relation_filepath('plcuda.gstore_pages_unlogged')"
        )
    files = [pages, *pages.parent.glob(f"{pages.name}.*")]
    measurements = {
        "after a restart": after_restart,
        "after an eviction, with every process running": after_eviction,
        "read() of the table's files": lambda: seconds(lambda: read_files(files)),
    }
    timings = [after_load, *figures(measurements, rounds=2, warm_ups=0)]
    rates = [Figure(f"{each.name} ({each})", size / each.value, "B/s") for each in timings]
    on_disk = Figure("the files", sum(file.stat().st_size for file in files), "B")
    image = Figure("the image", size, "B")
    report.section("The call that loads an image, from the OS's cache", *rates, image, on_disk)
    report.at_least(rates[1], Figure("1 GB/s, after a restart", 1e9, "B/s"), 1)
    report.at_most(timings[1], timings[3])


def warm_call(db: Connection, report: Report) -> None:
    create_store(db, "tiny", "(id int)", durable=False)
    db.execute("INSERT INTO tiny VALUES (1)")
    calls = {
        "an int": "launch_with_int(1)",
        "a store of one row": "launch_with_store('tiny')",
        "the large store": "launch_with_store('large')",
    }

    def per_row(call: str, rows: int = 10_000) -> float:
        query = f"SELECT sum({call}) FROM generate_series(1, {rows})"
        return checked_seconds(db, query, rows) / rows

    def per_statement(call: str) -> float:
        return statistics.fmean(checked_seconds(db, f"SELECT {call}", 1) for _ in range(300))

    def compare(title: str, measure: Callable[[str], float], target: float | None) -> None:
        plain, *stores = figures({name: partial(measure, call) for name, call in calls.items()})
        added = [Figure(f"added by {store.name}", store.value - plain.value) for store in stores]
        report.section(title, plain, *stores, *added)
        report.at_most(max(added, key=lambda each: each.value), Figure("20 us", 20e-6), target)

    compare("A warm call that launches one kernel, by its argument", per_row, 1)
    compare("The same, each call a statement from the client", per_statement, None)


def polled_seconds(db: Connection, query: str, answer: int) -> float:
    """As checked_seconds, but the client does not sleep, and so need not be woken."""
    start = time.perf_counter()
    db.pgconn.send_query(query.encode())
    while db.pgconn.is_busy():
        db.pgconn.consume_input()
    (result,) = iter(db.pgconn.get_result, None)
    elapsed = time.perf_counter() - start
    expect(query, int(result.get_value(0, 0) or -1), answer)
    return elapsed


def round_trip(db: Connection, busy_seconds: float) -> float:
    """What the client sees of a statement that keeps the server busy, beyond that time."""
    db.execute(
        """CREATE FUNCTION pg_temp.keep_busy(seconds float8) RETURNS void LANGUAGE plpgsql AS $$
           DECLARE until timestamptz = clock_timestamp() + make_interval(secs => seconds);
           BEGIN WHILE clock_timestamp() < until LOOP END LOOP; END $$"""
    )
    query = f"SELECT pg_temp.keep_busy({busy_seconds})"
    return statistics.median(seconds(lambda: db.execute(query)) for _ in range(45)) - busy_seconds


def bandwidth(db: Connection, rows: int, report: Report) -> None:
    size = rows * WIDTH * 4  # The elements alone.
    total = vectors_sum(rows, WIDTH)
    statement, kernel = medians(
        lambda: statistics.median(checked_seconds(db, SUM, total) for _ in range(15)),
        lambda: read_seconds(db, size),
        rounds=3,
        warm_ups=0,
    )
    ours = Figure(f"the whole statement ({Figure('', statement)})", size / statement, "B/s")
    floor = Figure(f"the best pure-read kernel ({Figure('', kernel)})", size / kernel, "B/s")
    polled = statistics.median(polled_seconds(db, SUM, total) for _ in range(45))
    eager = Figure(
        f"the same, from a client that polls ({Figure('', polled)})", size / polled, "B/s"
    )
    waiting = Figure(
        "a round trip around as long a statement, without plcuda", round_trip(db, kernel)
    )
    title = f"A sum of {size / 1e9:.2f} GB of real in a resident store"
    report.section(title, ours, eager, floor, waiting)
    report.at_least(ours, floor, 0.85)
    report.at_least(eager, floor)


def right_answers(db: Connection, rows: int, must_cross: bool, report: Report) -> None:
    def check(ids: int, elements: int) -> int:
        for classic in (False, True):
            checked_seconds(db, f"SELECT sum_right_ids('large', {WIDTH}, {classic})", ids)
        checked_seconds(db, SUM, elements)
        size = int(value(db, "SELECT vector_column_bytes('large')"))
        assert size > 2**32 or not must_cross, f"the column has only {size} bytes"
        return size

    ids, elements = rows * (rows + 1) // 2, vectors_sum(rows, WIDTH)
    before = check(ids, elements)
    # It moves nearly every value, and some of them across the boundary.
    victim = 7
    expect("DELETE", db.execute(f"DELETE FROM large WHERE id = {victim}").rowcount, 1)
    after = check(ids - victim, elements - sum(vector(victim % KINDS, WIDTH)))
    report.section(
        "Every element is right, by kern_get_datum_column and by the classic offsets",
        Figure("in a column of", before, "B"),
        Figure("and after a DELETE near its start", after, "B"),
        Figure(f"2^32 bytes, {'crossed' if after > 2**32 else 'NOT crossed'}", 2**32, "B"),
    )
