"""Runs the commands of docs/backup.md as they stand, and checks what the page says of them."""

import re
import subprocess
from contextlib import closing

import psycopg
import pytest
from stores import contents, create_store, empty_database, series
from support import Session, run_client
from test_docs import blocks_in, read

from tools import processes, sanitizers
from tools.cluster import PORT, SUPERUSER, server_account, temporary_cluster

_, *SECTIONS = re.split(r"^## (.+)\n", read("docs/backup.md"), flags=re.MULTILINE)
RECIPES = {
    heading: blocks
    for heading, text in zip(SECTIONS[::2], SECTIONS[1::2], strict=True)
    if (blocks := blocks_in(text, "sh"))
}
SALES = [(1, "one"), (2, None), (3, "thrée")]


@pytest.fixture(scope="module")
def cluster():
    with temporary_cluster({"wal_level": "logical", "wal_retrieve_retry_interval": "100ms"}) as own:
        own.make_directory(own.home / "backup")
        with own.connect() as admin:
            admin.execute("CREATE DATABASE shop")
            admin.execute("CREATE ROLE clerk LOGIN")
        with session(own, "shop") as db:
            db.run("CREATE EXTENSION plcuda; CREATE SCHEMA aside")
            create_store(db, "sales", "id int, note text")
            db.run("INSERT INTO sales VALUES (1, 'one'), (2, NULL), (3, 'thrée')")
            create_store(db, "aside.scratch", "id int", "durable 'false'", series(1))
            db.define("size(t reggstore) RETURNS int", "return t.rows();")
            db.run("GRANT USAGE ON SCHEMA aside TO clerk")
            db.run("GRANT SELECT ON sales, aside.scratch TO clerk")
        yield own


def session(cluster, database):
    return closing(Session(cluster.connect(database), "public"))


def shell(cluster, commands, **variables):
    """As the server's user. Returns the output."""
    environment = cluster.client_environment() | sanitizers.server_environment(cluster.home)
    environment |= variables
    environment["PATH"] = f"{cluster.installation.bindir}:{environment['PATH']}"
    environment |= {"BACKUP": str(cluster.home / "backup"), "HOME": str(cluster.home)}
    account = server_account()
    result = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", commands],
        cwd=cluster.home,
        env=environment,
        user=account and account.pw_uid,
        group=account and account.pw_gid,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (result.returncode, "ERROR" in result.stderr) == (0, False), result.stderr
    return result.stdout


def follow(cluster, heading, **variables):
    return shell(cluster, "".join(RECIPES[heading]), **variables)


def restore(cluster, db, dump):
    name = db.connection.info.dbname
    run_client(cluster, "psql", "-Xq", "-vON_ERROR_STOP=1", name, script=dump)


def test_every_recipe_is_run_here():
    assert list(RECIPES) == [
        "A whole database",
        "Checking the functions",
        "One store",
        "Without a superuser",
        "Point-in-time recovery",
        "Logical replication",
    ]


def test_a_whole_database(cluster):
    follow(cluster, "A whole database")
    assert "(0 rows)" in follow(cluster, "Checking the functions")
    with session(cluster, "shop_restored") as db:
        assert (contents(db, "sales"), contents(db, "aside.scratch")) == (SALES, [(1,)])
        assert db.value("SELECT size('sales')") == 3
        db.run("SET check_function_bodies = off")
        db.define("broken() RETURNS int", "", "#include <lost.h>")
    assert "broken()" in follow(cluster, "Checking the functions")


def test_one_store(cluster):
    follow(cluster, "One store")
    with session(cluster, "other") as db:
        assert contents(db, "sales") == SALES
        assert db.rows("SELECT store::text FROM plcuda.stores") == [("sales",)]


def test_one_store_needs_no_superuser_and_suits_another_encoding(cluster):
    options = ["-Uclerk", "-tsales", "--include-foreign-data=gstore_fdw", "--no-owner"]
    dump = run_client(cluster, "pg_dump", *options, "shop").stdout
    with empty_database(cluster, "ENCODING 'LATIN1' OWNER clerk") as db:
        db.run("CREATE EXTENSION plcuda; GRANT USAGE ON FOREIGN SERVER gstore_fdw TO clerk")
        restore(cluster, db, b"SET ROLE clerk;\n" + dump)
        assert contents(db, "sales") == SALES


@pytest.mark.parametrize(
    ("options", "has_extension", "rows"),
    [
        ("-t sales", False, []),
        ("-n aside", False, []),
        ("-n aside --include-foreign-data=gstore_fdw", False, [(1,)]),
        ("--exclude-table-data=plcuda.*", True, []),
    ],
)
def test_parts_of_a_database(cluster, options, has_extension, rows):
    dump = run_client(cluster, "pg_dump", *options.split(), "shop").stdout
    assert (b"CREATE EXTENSION" in dump) == has_extension
    with empty_database(cluster) as db:
        db.run("CREATE EXTENSION plcuda")
        restore(cluster, db, dump)
        assert contents(db, "aside.scratch" if "aside" in options else "sales") == rows


@pytest.mark.parametrize("option", ["-Taside.scratch", "-Naside"])
def test_an_excluded_stores_rows_are_in_the_file_and_are_not_restored(cluster, option):
    dump = run_client(cluster, "pg_dump", option, "shop").stdout
    assert re.search(rb"COPY plcuda.gstore_pages_unlogged .*\naside.scratch\t", dump)
    with empty_database(cluster) as db:
        restore(cluster, db, dump)
        assert contents(db, "sales") == SALES
        assert db.rows("TABLE plcuda.gstore_pages_unlogged") == []


def test_without_a_superuser(cluster):
    refused = run_client(cluster, "pg_dump", "-Uclerk", "shop", check=False)
    assert refused.returncode and b"permission denied for table gstore_" in refused.stderr
    follow(cluster, "Without a superuser")
    with cluster.connect() as admin:
        admin.execute("CREATE ROLE reader LOGIN IN ROLE pg_read_all_data")
    for dump in [
        (cluster.home / "backup/shop.sql").read_bytes(),
        run_client(cluster, "pg_dump", "-Ureader", "shop").stdout,
    ]:
        with empty_database(cluster) as db:
            restore(cluster, db, dump)
            assert (contents(db, "sales"), contents(db, "aside.scratch")) == (SALES, [(1,)])


def test_point_in_time_recovery(cluster):
    archive, back_up, recover = RECIPES["Point-in-time recovery"]
    shell(cluster, archive)
    cluster.restart()
    with cluster.connect() as admin:
        admin.execute("CREATE DATABASE history TEMPLATE shop")
    shell(cluster, back_up)
    assert not list((cluster.home / "backup/base").glob("pgsql_tmp_plcuda*"))

    with session(cluster, "history") as db:
        db.run("DELETE FROM sales WHERE id = 1; INSERT INTO sales VALUES (4, 'four'), (5, 'five')")
        db.run("ALTER FUNCTION size RENAME TO row_count")
        wanted, moment = contents(db, "sales"), db.value("SELECT clock_timestamp()::text")
        db.run("INSERT INTO sales VALUES (6, 'late')")
        db.run("DROP FUNCTION row_count; DROP FOREIGN TABLE sales")
        last = db.value("SELECT pg_walfile_name(pg_switch_wal())")
        archived = "SELECT last_archived_wal >= %s FROM pg_stat_archiver"
        processes.wait_until(lambda: db.value(archived, last))

    try:
        shell(cluster, recover, MOMENT=moment)
        address = {"host": str(cluster.home), "port": 5433, "user": SUPERUSER, "dbname": "history"}
        with psycopg.connect(**address, autocommit=True) as connection:
            db = Session(connection, "public")
            processes.wait_until(lambda: not db.value("SELECT pg_is_in_recovery()"))
            assert (contents(db, "sales"), contents(db, "aside.scratch")) == (wanted, [])
            db.run("INSERT INTO sales VALUES (7, 'after')")
            assert db.value("SELECT row_count('sales')") == 5
    finally:
        shell(cluster, 'pg_ctl --pgdata="$BACKUP/recovered" stop || true')


def test_logical_replication(cluster):
    publisher = f"host={cluster.home} port={PORT} dbname=shop user={SUPERUSER}"
    with session(cluster, "shop") as shop:
        create_store(shop, "changing", "id int", rows=series(9))
        assert shop.error("CREATE PUBLICATION one FOR TABLE sales").sqlstate == "22023"
        follow(cluster, "Logical replication", PUBLISHER=publisher)
        with session(cluster, "replica") as replica:
            ready = "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"
            processes.wait_until(lambda: replica.value(ready))
            assert (contents(replica, "sales"), contents(replica, "aside.scratch")) == (SALES, [])
            for change in [
                "UPDATE changing SET id = -id WHERE id > 7",
                "DELETE FROM changing WHERE id < 3; SELECT plcuda.gstore_compact('changing')",
                "TRUNCATE changing; INSERT INTO changing VALUES (0)",
            ]:
                shop.run(change)
                expected = contents(shop, "changing")
                processes.wait_until(lambda rows=expected: contents(replica, "changing") == rows)
                assert replica.value("SELECT size('changing')") == len(expected)

            shop.run("DROP FOREIGN TABLE changing; UPDATE sales SET id = 10 WHERE id = 1")
            processes.wait_until(lambda: replica.rows("SELECT FROM sales WHERE id = 10"), 10)
            shop.run("UPDATE sales SET id = 1 WHERE id = 10")
            replica.run("DROP SUBSCRIPTION stores")
        shop.run("DROP PUBLICATION stores")
