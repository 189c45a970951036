"""What the suites for gstore_fdw share: a database, rows with known sums, and checked timings."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from bench.calls import value
from tools.cluster import Cluster, Connection

DATABASE = "stores"
# No checkpoint or vacuum may begin in the middle of one contestant's turn.
SETTINGS = {"max_wal_size": "32GB", "checkpoint_timeout": "1h", "autovacuum": "off"}

NARROW = "(id int, x real, y real)"
BLOCK = 1000
TILE_BYTES = 32768


@contextmanager
def scratch_database(cluster: Cluster) -> Iterator[None]:
    """Dropping it frees gigabytes at once, where dropping a store deletes them page by page."""
    with cluster.connect() as admin:
        for name, setting in SETTINGS.items():
            admin.execute(f"ALTER SYSTEM SET {name} = '{setting}'")
        admin.execute("SELECT pg_reload_conf()")
        admin.execute(f"CREATE DATABASE {DATABASE}")
    with cluster.connect(DATABASE) as db:
        db.execute("CREATE EXTENSION plcuda")
        db.execute(f"CREATE TABLE block {NARROW}")
        db.execute(
            f"INSERT INTO block SELECT i, i % 251, i % 7 FROM generate_series(1, {BLOCK}) AS i"
        )
        db.execute("ANALYZE block")
    yield
    with cluster.connect() as admin:
        admin.execute(f"DROP DATABASE {DATABASE} WITH (FORCE)")
        for name in SETTINGS:
            admin.execute(f"ALTER SYSTEM RESET {name}")
        admin.execute("SELECT pg_reload_conf()")


def create_store(db: Connection, name: str, columns: str, durable: bool) -> None:
    db.execute(
        f"CREATE FOREIGN TABLE {name} {columns} SERVER gstore_fdw OPTIONS (durable '{durable}')"
    )


def vacuum_stores(db: Connection) -> None:
    for kind in ("versions", "chunks", "pages"):
        db.execute(f"VACUUM plcuda.gstore_{kind}, plcuda.gstore_{kind}_unlogged")


def drop_store(db: Connection, name: str) -> None:
    """Gives its pages back too, so that the next store has to extend the file as a heap does."""
    db.execute(f"DROP FOREIGN TABLE {name}")
    vacuum_stores(db)


def narrow_rows(count: int, after: int = 0) -> str:
    """A query for the ids that follow `after`. Both numbers are multiples of BLOCK."""
    starts = f"generate_series({after}, {after + count - BLOCK}, {BLOCK})"
    return f"SELECT start + id AS id, x, y FROM {starts} AS start, block"


def narrow_sum(count: int) -> int:
    """Of id + x + y over narrow_rows(count)."""
    per_block = sum(i % 251 + i % 7 for i in range(1, BLOCK + 1))
    return count * (count + 1) // 2 + count // BLOCK * per_block


def expect(what: str, answer: object, expected: object) -> None:
    if answer != expected:
        raise AssertionError(f"{what} gave {answer}, not {expected}")


def statement(db: Connection, query: str, *parameters: bytes) -> Callable[[], Any]:
    """Parsed and planned anew each time. It goes straight to libpq, since psycopg's own work would
    take as long as a quick one, and returns when all the rows have arrived."""

    def run() -> Any:
        result = db.pgconn.exec_params(query.encode(), parameters, None, [1] * len(parameters))
        expect(query, result.error_message, b"")
        return result

    return run


def server_seconds(db: Connection, query: str, repeats: int = 25) -> float:
    """The median time of a whole statement that is run with no client to wake."""
    db.execute(
        """CREATE OR REPLACE FUNCTION pg_temp.seconds_of(query text) RETURNS float8
           LANGUAGE plpgsql AS $$
           DECLARE start timestamptz := clock_timestamp();
           BEGIN EXECUTE query; RETURN extract(epoch FROM clock_timestamp() - start); END $$"""
    )
    times = db.execute(
        "SELECT pg_temp.seconds_of(%s) FROM generate_series(1, %s)", [query, repeats]
    )
    return statistics.median(float(each) for (each,) in times)


def read_seconds(db: Connection, size: int) -> float:
    """The floor in pure_read.sql, which reads whole tiles."""
    return float(value(db, f"SELECT pure_read_seconds({size // TILE_BYTES * TILE_BYTES})"))


def checked_seconds(db: Connection, query: str, expected: object) -> float:
    """The time of a whole statement, as the client sees it."""
    start = time.perf_counter()
    answer = value(db, query)
    elapsed = time.perf_counter() - start
    expect(query, answer, expected)
    return elapsed
