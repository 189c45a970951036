"""Committed rows of a store survive restarts and crashes, and reach a standby."""

import os
import signal
from contextlib import ExitStack, closing

import psycopg
import pytest
from stores import CHUNK_ROWS, INTERNAL_TABLES, contents, create_store, fingerprint, series
from support import Session, in_background

from tools import processes
from tools.cluster import SUPERUSER, temporary_cluster


@pytest.fixture(scope="module")
def cluster():
    """This file's own, since its tests end every connection."""
    with temporary_cluster() as running:
        yield running


@pytest.fixture
def connect(cluster, request):
    schema = f'"{request.node.name[-60:]}"'
    with ExitStack() as stack:

        def open_session(server=cluster):
            return stack.enter_context(closing(Session(server.connect(), schema)))

        open_session().run(f"CREATE SCHEMA {schema}")
        yield open_session


def kill_backend(cluster, pid):
    with cluster.connect() as witness:
        os.kill(pid, signal.SIGKILL)
        processes.wait_until(lambda: not processes.is_running(witness.info.backend_pid))
    cluster.wait_until_ready()


def fill(db, name="t", options=""):
    """Makes a store of several chunks, with dead rows."""
    create_store(db, name, "id int, note text", options, series(CHUNK_ROWS + 100, "i, i::text"))
    db.run(f"DELETE FROM {name} WHERE id % 100 = 0; UPDATE {name} SET note = NULL WHERE id < 9")
    return fingerprint(db, name)


def test_every_store_survives_a_clean_restart(cluster, db, connect):
    before = [fill(db, "t"), fill(db, "unlogged", "durable 'false'")]
    cluster.restart()
    db = connect()
    assert [fingerprint(db, "t"), fingerprint(db, "unlogged")] == before


@pytest.mark.parametrize("victim", ["backend", "postmaster"])
def test_a_crash_in_the_middle_of_a_load_keeps_just_the_committed_rows(
    cluster, db, connect, victim
):
    before, loader = fill(db), connect()
    db.run("SELECT pg_advisory_lock(1)")
    stall = f"CASE WHEN i = {2 * CHUNK_ROWS + 5} THEN pg_advisory_lock(1)::text END"
    script = f"DELETE FROM t WHERE id < 500; INSERT INTO t {series(3 * CHUNK_ROWS, f'i, {stall}')}"
    load = in_background(lambda: loader.run(script))
    processes.wait_until(lambda: load.done() or db.value("SELECT pg_blocking_pids(%s)", loader.pid))
    db.run("CREATE TABLE flushes_the_log ()")
    if victim == "backend":
        kill_backend(cluster, loader.pid)
    else:
        cluster.crash()
    assert isinstance(load.exception(), psycopg.OperationalError)

    db = connect()
    assert fingerprint(db, "t") == before
    db.run("INSERT INTO t VALUES (0)")
    assert db.value("SELECT count(*) FROM t") == before[0][0] + 1


def test_a_store_that_is_not_durable_is_empty_and_usable_after_a_crash(cluster, db, connect):
    fill(db, options="durable 'false'")
    db.run("CHECKPOINT")
    cluster.crash()
    db = connect()
    assert db.rows("SELECT count(*), gstore_fdw_nitems('t') FROM t") == [(0, 0)]
    db.run("INSERT INTO t VALUES (1)")
    assert contents(db, "t") == [(1, None)]


@pytest.mark.parametrize("interruption", ["restart", "crash"])
def test_prepared_transactions_outlive_the_server(cluster, db, connect, interruption):
    for name in ["kept", "undone"]:
        create_store(db, name, "id int", rows=series(2))
        db.run(f"""
            BEGIN; INSERT INTO {name} VALUES (3); DELETE FROM {name} WHERE id = 1;
            PREPARE TRANSACTION '{name}'""")
    getattr(cluster, interruption)()
    db = connect()
    assert contents(db, "kept") == [(1,), (2,)]
    blocked = "SET LOCAL lock_timeout = '10ms'; DELETE FROM kept"
    assert db.error(blocked).sqlstate == "55P03"

    db.run("COMMIT PREPARED 'kept'")
    db.run("ROLLBACK PREPARED 'undone'")
    db.run("INSERT INTO kept VALUES (4); INSERT INTO undone VALUES (4)")
    assert contents(db, "kept") == [(2,), (3,), (4,)]
    assert contents(db, "undone") == [(1,), (2,), (4,)]


def test_a_publication_of_all_tables_blocks_no_write(db):
    keyed = "SELECT count(*) FROM pg_index WHERE indisprimary AND indrelid = ANY (%s::regclass[])"
    assert db.value(keyed, INTERNAL_TABLES) == len(INTERNAL_TABLES)
    db.run("CREATE PUBLICATION everything FOR ALL TABLES")
    try:
        before = fill(db)
        db.run("SELECT plcuda.gstore_compact('t')")
        assert fingerprint(db, "t") == before
        db.run("TRUNCATE t")
        db.run("DROP FOREIGN TABLE t")
    finally:
        db.run("DROP PUBLICATION everything")


@pytest.mark.parametrize("command", ["REINDEX TABLE CONCURRENTLY", "VACUUM FULL", "VACUUM FREEZE"])
def test_an_open_connection_outlasts_upkeep_of_the_internal_tables(db, connect, command):
    for name, options in [("t", ""), ("unlogged", "durable 'false'")]:
        create_store(db, name, "id int", options, series(3))
        db.run(f"DELETE FROM {name} WHERE id = 2")
    other = connect()
    for table in INTERNAL_TABLES:
        other.run(f"{command} {table}")
    for name in ["t", "unlogged"]:
        db.run(f"UPDATE {name} SET id = 4 WHERE id = 3")
        assert contents(db, name) == [(1,), (4,)]


@pytest.fixture(scope="module")
def standby(cluster):
    with cluster.standby() as running:
        yield running


def test_a_standby_follows_every_kind_of_write(db, connect, standby):
    fill(db)
    reader = connect(standby)
    for write in [
        "BEGIN; DELETE FROM t WHERE id < 500; ROLLBACK",
        "UPDATE t SET note = 'new' WHERE id % 9 = 0",
        "ALTER TABLE t DROP note, ADD x real; SELECT plcuda.gstore_compact('t')",
        "TRUNCATE t; INSERT INTO t VALUES (1, 2)",
    ]:
        db.run(write)
        standby.wait_for_replay()
        assert fingerprint(reader, "t") == fingerprint(db, "t")
        assert reader.value("SELECT gstore_fdw_nitems('t') - count(*) FROM t") == 0


def test_a_snapshot_on_a_standby_keeps_its_rows(db, connect, standby):
    create_store(db, "t", "id int", rows=series(2))
    standby.wait_for_replay()
    reader = connect(standby)
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.run("INSERT INTO t VALUES (3)")
    standby.wait_for_replay()
    assert contents(reader, "t") == [(1,), (2,)]


def test_a_standby_writes_nothing_and_reads_only_durable_stores(db, connect, standby):
    create_store(db, "never_written", "id int")
    create_store(db, "unlogged", "id int", "durable 'false'", series(1))
    db.run("SELECT plcuda.gstore_create('t', 'SELECT 1 AS id')")
    standby.wait_for_replay()
    reader = connect(standby)
    assert contents(reader, "never_written") == []
    assert ("t", 1) in reader.rows("SELECT store::text, rows FROM plcuda.stores")
    for query in ["TABLE unlogged", "SELECT gstore_fdw_nitems('unlogged')"]:
        assert reader.error(query).sqlstate == "0A000"
    for write in [
        "DELETE FROM t",
        "SELECT plcuda.gstore_compact('t')",
        "SELECT plcuda.gstore_refresh('t')",
    ]:
        assert reader.error(write).sqlstate == "25006"


def test_a_subscriber_waits_for_a_store_that_it_lacks():
    settings = {"wal_level": "logical", "wal_retrieve_retry_interval": "100ms"}
    with temporary_cluster(settings) as server, ExitStack() as stack:
        publisher = stack.enter_context(closing(Session(server.connect(), "public")))
        publisher.run("CREATE DATABASE subscriber")
        publisher.run("CREATE PUBLICATION everything FOR ALL TABLES")
        publisher.run("SELECT pg_create_logical_replication_slot('s', 'pgoutput')")
        subscriber = stack.enter_context(closing(Session(server.connect("subscriber"), "public")))
        subscriber.run("CREATE EXTENSION plcuda")
        subscriber.run(f"""
            CREATE SUBSCRIPTION s CONNECTION 'host={server.home} dbname=postgres user={SUPERUSER}'
            PUBLICATION everything WITH (create_slot = false, copy_data = false)""")

        create_store(publisher, "t", "id int", rows=series(2))
        processes.wait_until(lambda: "table public.t does not exist" in server.log.read_text())
        create_store(subscriber, "t", "id int")
        processes.wait_until(lambda: contents(subscriber, "t"))
        assert contents(subscriber, "t") == [(1,), (2,)]


def test_a_page_carries_the_standard_checksum(db):
    def crc32c(data):
        crc = 0xFFFFFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
        return crc ^ 0xFFFFFFFF

    create_store(db, "t", "id int", rows=series(3000, "hashint4(i)"))
    query = "SELECT data, checksum FROM plcuda.gstore_pages WHERE store::oid = 't'::regclass"
    pages = db.rows(f"{query} ORDER BY page")
    assert [len(data) for data, _ in pages] == [8064, 3936]
    assert [crc32c(data) for data, _ in pages] == [stored % 2**32 for _, stored in pages]
