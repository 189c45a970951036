"""pg_upgrade keeps functions and stores. It starts from $OLD_PG_CONFIG, or this same version."""

import os
import re
from contextlib import closing

from stores import contents, create_store, empty_database, fingerprint, series
from support import Session

from tools import sanitizers
from tools.cluster import PROJECT, SUPERUSER, Cluster, Installation, temporary_cluster
from tools.postgres import Postgres

OLD = Postgres(os.environ.get("OLD_PG_CONFIG", Postgres().pg_config))
ON_CPU = {"plcuda.device_type": "cpu", "plcuda.pushdown_min_rows": "0"}

DEFINITIONS = """
CREATE EXTENSION plcuda_ml;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE note AS (m mood, words text);
CREATE FUNCTION total(t reggstore) RETURNS bigint LANGUAGE plcuda AS $$
#plcuda_begin
  auto ids = t.column<int>("id");
  return plcuda::reduce(t.rows(), 0L, [=] __device__ (size_t i) { return long(ids[i]); });
#plcuda_end
$$;
CREATE VIEW answer AS SELECT total('large')"""
ROWS = 70_000


def forget_attribute_versions(old):
    """Since 15.20 every column has one, which a newer major from before then refuses."""
    for database in ["postgres", "template1"]:
        with old.connect(database) as connection:
            connection.execute("UPDATE pg_attribute SET attoptions = NULL WHERE attoptions > '{}'")


def upgrade(old):
    home = old.home.with_name("new")
    new = Cluster(Installation(old.home.with_name("new-install")), home, "data", ON_CPU)
    if b"pg_attver" not in (new.installation.bindir / "postgres").read_bytes():
        forget_attribute_versions(old)
    old.stop()
    sides = ["-b", old.installation.bindir, "-B", new.installation.bindir]
    sides += ["-d", old.data, "-D", new.data]
    variables = sanitizers.server_environment(home)
    new.run_as_server("pg_upgrade", "--no-sync", "-U", SUPERUSER, *sides, **variables)
    return new


def test_functions_and_stores_survive():
    with temporary_cluster(ON_CPU, postgres=OLD) as old:
        with closing(Session(old.connect(), "public")) as db:
            columns = "id int, v real[], words text OPTIONS (compression 'pglz')"
            values = "i, ARRAY[i, -i], repeat('ab', i % 90)"
            create_store(db, "large", columns, rows=series(ROWS, values))
            db.run(f"DELETE FROM large WHERE id % 2 = 0; {DEFINITIONS}")
            row = "VALUES ('x', 1, 'glad', '(sad,a)', 'large')"
            create_store(db, "typed", "gone text, id int, m mood, n note, c regclass", rows=row)
            db.run("ALTER TABLE typed DROP gone")
            create_store(db, "scratch", "id int", "durable 'false'", series(2))
            before = fingerprint(db, "large")

        new = upgrade(old)
        try:
            new.start()
            with closing(Session(new.connect(), "public")) as db:
                assert db.connection.info.server_version // 10_000 == Postgres().version
                assert fingerprint(db, "large") == before
                odd_sum = (ROWS // 2) ** 2
                assert db.value("TABLE answer") == db.value("SELECT sum(id) FROM large") == odd_sum
                db.run("INSERT INTO typed (id, m) VALUES (2, 'sad')")
                assert contents(db, "typed") == [
                    (1, "glad", "(sad,a)", "large"),
                    (2, "sad", None, None),
                ]
                assert contents(db, "scratch") == [(1,), (2,)]
        finally:
            new.stop()


def test_the_manuals_query_finds_the_columns_that_would_not(cluster):
    page = (PROJECT / "docs/upgrading.md").read_text()
    (query,) = re.findall(r"```sql\n(WITH RECURSIVE.*?)```", page, re.DOTALL)
    with empty_database(cluster) as db:
        db.run("""CREATE EXTENSION plcuda;
                  CREATE DOMAIN routines AS regproc[];
                  CREATE TYPE job AS (steps routines)""")
        create_store(db, "t", "a aclitem, j job[], c regclass, i int")
        assert sorted(db.rows(query)) == [("t", "a"), ("t", "j")]
