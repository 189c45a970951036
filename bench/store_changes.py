"""Part of store_images: changing a few rows of a resident store, and calling again."""

import itertools

from bench.calls import value
from bench.report import Report, figures, seconds
from bench.store_vectors import KINDS, create_ready_vectors, vector_rows
from bench.stores import (
    NARROW,
    checked_seconds,
    create_store,
    drop_store,
    narrow_rows,
    narrow_sum,
    vacuum_stores,
)
from tools.cluster import Connection

APPENDED = 1000
WIDTH = 128


def load_narrow(db: Connection, rows: int) -> None:
    create_store(db, "narrow", NARROW, durable=False)
    db.execute(f"INSERT INTO narrow {narrow_rows(rows)}")


def append(db: Connection, rows: int, report: Report) -> None:
    """To the store that load_narrow made."""
    title = f"Appending {APPENDED:,} rows to a resident store of {rows:,}, and a sum of it"
    db.execute(f"CREATE UNLOGGED TABLE heap {NARROW}")

    def call() -> float:
        return checked_seconds(db, "SELECT sum_narrow('narrow')", narrow_sum(rows))

    def insert(table: str) -> float:
        return seconds(lambda: db.execute(f"INSERT INTO {table} {narrow_rows(APPENDED, rows)}"))

    def append_and_call() -> float:
        nonlocal rows
        elapsed = insert("narrow")
        rows += APPENDED
        return elapsed + call()

    def reload() -> float:
        return seconds(lambda: db.execute("SELECT plcuda.gstore_evict('narrow')")) + call()

    call()
    measurements = {
        "append and call": append_and_call,
        "evict and call": reload,
        "append to a heap table, and a warm call": lambda: insert("heap") + call(),
    }
    ours, peer, floor = figures(measurements, rounds=5, warm_ups=0)
    report.section(title, ours, peer, floor)
    report.faster(ours, peer, 20)
    report.at_most(ours, floor)
    db.execute("DROP TABLE heap")
    drop_store(db, "narrow")


def merge(db: Connection, rows: int, report: Report) -> None:
    changed = rows // 100
    create_ready_vectors(db, WIDTH)
    db.execute(
        f"CREATE UNLOGGED TABLE source AS SELECT id, emb, total FROM {vector_rows(rows, WIDTH)}"
    )
    db.execute("CREATE UNLOGGED TABLE changes (LIKE source)")
    db.execute("VACUUM ANALYZE source")
    db.execute("SELECT plcuda.gstore_create('embeddings', 'SELECT id, emb FROM source')")
    total = value(db, "SELECT sum(total) FROM source")
    turns = itertools.count(1)

    def change_source() -> None:
        """One row in each hundred, at a place that differs from hundred to hundred."""
        nonlocal total
        turn = next(turns)
        db.execute(
            f"""TRUNCATE changes;
                INSERT INTO changes SELECT id, emb, total
                FROM (SELECT 100 * i - (hashint4(i + {turn * rows}) & 65535) % 100 AS id
                      FROM generate_series(1, {changed}) AS i) AS ids
                JOIN ready_{WIDTH} ON kind = (id + {turn}) % {KINDS};
                ANALYZE changes;
                UPDATE source SET emb = changes.emb, total = changes.total
                FROM changes WHERE source.id = changes.id"""
        )
        before, total = total, value(db, "SELECT sum(total) FROM source")
        assert total != before, "a stale image would pass the check"

    def then_call(query: str, answer: int) -> float:
        elapsed = checked_seconds(db, query, answer)
        return elapsed + checked_seconds(db, f"SELECT sum_vectors('embeddings', {WIDTH})", total)

    def merge_and_call() -> float:
        vacuum_stores(db)
        change_source()
        query = "SELECT plcuda.gstore_merge('embeddings', '{id}', 'SELECT id, emb FROM changes')"
        return then_call(query, changed)

    then_call("SELECT gstore_fdw_nitems('embeddings')", rows)
    measurements = {
        "merge and call": merge_and_call,
        "refresh and call": lambda: then_call("SELECT plcuda.gstore_refresh('embeddings')", rows),
        "a scan of the changes, and a warm call": lambda: then_call(
            "SELECT count(emb) FROM changes", changed
        ),
    }
    ours, peer, floor = figures(measurements, rounds=3, warm_ups=0)
    title = f"Changing a scattered 1% of a durable store of {rows:,} x {WIDTH} real, and a sum"
    report.section(title, ours, peer, floor)
    report.faster(ours, peer, 5)
    report.at_most(ours, floor)
    db.execute("DROP TABLE source, changes")
    drop_store(db, "embeddings")
