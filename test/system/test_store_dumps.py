"""pg_dump carries the rows of a store, and no restore changes or doubles them in silence."""

import pytest
from stores import (
    CHUNK_ROWS,
    contents,
    create_store,
    empty_database,
    fingerprint,
    internal_rows,
    series,
)
from support import dump_and_restore, run_client


@pytest.fixture
def source(cluster):
    with empty_database(cluster) as db:
        db.run("CREATE EXTENSION plcuda")
        yield db


@pytest.fixture
def target(cluster):
    with empty_database(cluster) as db:
        yield db


def name_of(db):
    return db.connection.info.dbname


@pytest.fixture
def transfer(cluster, source, target):
    """A plain dump and a restore that must meet no error."""
    return lambda *options: dump_and_restore(cluster, name_of(source), name_of(target), *options)


def errors_in_restoring(cluster, source, target, *options):
    """Goes on after an error, as psql does by default."""
    dump = run_client(cluster, "pg_dump", *options, name_of(source)).stdout
    messages = run_client(cluster, "psql", "-Xq", name_of(target), script=dump).stderr
    return [line for line in messages.splitlines() if b"ERROR" in line]


@pytest.mark.parametrize(
    ("dump_options", "restore_options"),
    [("-Fp", None), ("-Fp --column-inserts", None), ("-Fc", "-1"), ("-Fd -j2 -Z0", "-j2")],
)
def test_stores_come_back_and_can_be_written(
    cluster, source, target, transfer, tmp_path, dump_options, restore_options
):
    create_store(source, "big", "id int, x int", rows=series(CHUNK_ROWS + 9, "i, nullif(i % 3, 0)"))
    create_store(
        source,
        '"Odd ""name"',
        "v text OPTIONS (compression 'pglz')",
        rows="VALUES (repeat('é', 9000))",
    )
    create_store(source, "unlogged", "id int", "durable 'false'", series(3))
    create_store(source, "never_written", "id int")
    create_store(source, "emptied", "id int", rows=series(3))
    source.run("DELETE FROM big WHERE id % 10 = 0; DELETE FROM emptied")
    if restore_options:
        dump = tmp_path / "dump"
        run_client(cluster, "pg_dump", *dump_options.split(), "-f", dump, name_of(source))
        run_client(cluster, "pg_restore", restore_options, "-d", name_of(target), dump)
    else:
        transfer(*dump_options.split())

    for name in ["big", '"Odd ""name"', "unlogged", "never_written", "emptied"]:
        assert target.value(f"SELECT gstore_fdw_nitems('{name}') - count(*) FROM {name}") == 0
        for db in [source, target]:
            db.run(f"INSERT INTO {name} DEFAULT VALUES")
        assert fingerprint(target, name) == fingerprint(source, name)


def test_columns_keep_their_values_when_their_numbers_shift(cluster, source, target, transfer):
    create_store(source, "t", "gone int, a int, b int, c text", rows="VALUES (1, 2, 3, 'x')")
    source.run("""
        ALTER TABLE t DROP gone, DROP c, ADD c int;
        ALTER TABLE t RENAME a TO was_a; ALTER TABLE t RENAME b TO a""")
    transfer()
    assert target.rows("SELECT was_a, a, c FROM t") == [(2, 3, None)]

    target.run("ALTER TABLE t DROP was_a, ADD gone int; INSERT INTO t VALUES (4, 5, 6)")
    with empty_database(cluster) as third:
        dump_and_restore(cluster, name_of(target), name_of(third))
        assert contents(third, "t") == contents(target, "t") == [(3, None, None), (4, 5, 6)]


def test_a_partition_comes_back_with_its_own_order_of_columns(source, target, transfer):
    create_store(source, "t", "b int, a int", rows="VALUES (1, 2)")
    create_store(source, "heir", "own int, b int, a int", rows="VALUES (0, 1, 2)")
    source.run("""
        CREATE TABLE p (a int, b int) PARTITION BY LIST (a);
        ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (2);
        CREATE TABLE parent (a int, b int);
        ALTER TABLE heir INHERIT parent""")
    transfer()
    assert contents(target, "p") == contents(target, "parent") == [(2, 1)]


def test_values_that_hold_oids_keep_their_meaning(source, target, transfer):
    source.run("""
        CREATE TYPE mood AS ENUM ('sad', 'glad');
        CREATE TYPE pair AS (gone int, m mood, note text);
        CREATE TYPE moods AS RANGE (subtype = mood);
        CREATE DOMAIN positive AS int CHECK (VALUE > 0);
        CREATE DOMAIN feeling AS mood;
        CREATE TABLE named ()""")
    samples = {
        "mood": "sad",
        "mood[]": "{glad,NULL,sad}",
        "pair": "(0,sad,a)",
        "pair[]": '{"(0,glad,b)"}',
        "moods": "[sad,glad]",
        "positive[]": "{1,2}",
        "feeling": "glad",
        "regclass": "named",
        "regtype[]": "{mood}",
    }
    columns = ", ".join(f"c{n} {type_name}" for n, type_name in enumerate(samples))
    values = ", ".join(f"'{value}'" for value in samples.values())
    create_store(source, "t", columns, rows=f"VALUES ({values})")
    source.run("""
        INSERT INTO t DEFAULT VALUES;
        ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
        ALTER TYPE mood ADD VALUE 'sad' BEFORE 'blue';
        ALTER TYPE pair DROP ATTRIBUTE gone;
        ALTER TABLE named RENAME TO renamed""")
    transfer()
    oid, rows = "SELECT 'mood'::regtype::oid", "SELECT t::text FROM t ORDER BY 1"
    assert target.value(oid) != source.value(oid)
    assert target.rows(rows) == source.rows(rows)
    assert target.value("SELECT count(*) FROM t WHERE c0 = 'blue' AND c1 @> '{glad}'") == 1


@pytest.mark.parametrize("excluded", ["a", "ac"])
def test_excluding_stores_spares_the_others(source, target, transfer, excluded):
    for number, name in enumerate("abc"):
        create_store(source, name, "id int", rows=f"VALUES ({number})")
    transfer(*[f"--exclude-table={name}" for name in excluded])
    assert contents(target, "b") == [(1,)]
    source.run(f"DROP FOREIGN TABLE {', '.join(excluded)}")
    assert internal_rows(target) == internal_rows(source)
    create_store(target, "a", "id int")
    assert contents(target, "a") == []


def test_excluding_stores_works_with_triggers_disabled(source, target, transfer):
    for number, name in enumerate("abc"):
        create_store(source, name, "id int", rows=f"VALUES ({number})")
    transfer("--schema-only", "-Ta", "-Tc")
    transfer("--data-only", "--disable-triggers", "-Ta", "-Tc")
    assert contents(target, "b") == [(1,)]
    source.run("DROP FOREIGN TABLE a, c")
    assert internal_rows(target) == internal_rows(source)
    assert target.rows("SELECT DISTINCT tgenabled::text FROM pg_trigger") == [("A",)]


def test_data_can_be_restored_apart_from_the_schema_but_only_once(
    cluster, source, target, transfer
):
    create_store(source, "t", "id int", rows=series(3))
    transfer("--schema-only")
    assert contents(target, "t") == []
    transfer("--data-only")
    assert contents(target, "t") == contents(source, "t")
    assert errors_in_restoring(cluster, source, target, "--data-only")
    assert contents(target, "t") == contents(source, "t")


def test_data_is_not_restored_into_a_store_with_rows_of_its_own(cluster, source, target, transfer):
    create_store(source, "t", "id int", rows=series(3))
    transfer("--schema-only")
    target.run("INSERT INTO t VALUES (9)")
    assert errors_in_restoring(cluster, source, target, "--data-only")
    assert contents(target, "t") == [(9,)]


def restore_with_one_warning(cluster, source, target, *options):
    dump = run_client(cluster, "pg_dump", *options, name_of(source)).stdout
    restore = run_client(cluster, "psql", "-Xq", "-vON_ERROR_STOP=1", name_of(target), script=dump)
    (warning,) = [line for line in restore.stderr.splitlines() if b"WARNING" in line]
    return warning.decode()


def test_a_value_that_cannot_be_restored_damages_only_its_store(cluster, source, target):
    source.run("CREATE TABLE heap (id int PRIMARY KEY)")
    create_store(source, "bad", "r regclass", rows="VALUES ('heap_pkey')")
    create_store(source, "good", "r regclass, id int", rows="VALUES ('heap', 1)")
    assert "public.bad" in restore_with_one_warning(cluster, source, target)
    assert contents(target, "good") == [("heap", 1)]
    assert target.error("TABLE bad").sqlstate == "XX001"
    run_client(cluster, "pg_dump", name_of(target))
    target.run("TRUNCATE bad; INSERT INTO bad VALUES ('heap_pkey')")
    assert contents(target, "bad") == [("heap_pkey",)]


@pytest.mark.parametrize("change", ["DROP v, ADD v real", "RENAME v TO w"])
@pytest.mark.parametrize("column_type", ["int", "regclass"])
def test_a_changed_column_damages_only_its_store(
    cluster, source, target, transfer, change, column_type
):
    create_store(source, "bad", f"v {column_type}", rows="VALUES (1259)")
    create_store(source, "good", "id int", rows="VALUES (1)")
    transfer("--schema-only")
    target.run(f"ALTER TABLE bad {change}")
    assert "public.bad" in restore_with_one_warning(cluster, source, target, "--data-only")
    assert contents(target, "good") == [(1,)]
    assert target.error("TABLE bad").sqlstate == "42804"
    run_client(cluster, "pg_dump", name_of(target))
    target.run("TRUNCATE bad; INSERT INTO bad DEFAULT VALUES")
    assert contents(target, "bad") == [(None,)]


def test_data_is_not_read_as_another_type(cluster, source, target):
    create_store(source, "t", "id int", rows=series(3))
    target.run("CREATE EXTENSION plcuda")
    create_store(target, "t", "id real")
    if errors_in_restoring(cluster, source, target, "--data-only"):
        assert contents(target, "t") == []
    else:
        assert target.error("TABLE t").sqlstate != "XX000"


@pytest.mark.parametrize("schema", ["before_plcuda", "well_after_plcuda"])
def test_including_foreign_data_does_not_double_the_rows(cluster, source, target, schema):
    source.run(f"CREATE SCHEMA {schema}")
    create_store(source, f"{schema}.t", "id int", rows=series(3))
    assert errors_in_restoring(cluster, source, target, "--include-foreign-data=gstore_fdw")
    assert contents(target, f"{schema}.t") == [(1,), (2,), (3,)]


def test_one_store_can_be_dumped_as_foreign_data(source, target, transfer):
    create_store(source, "t", "id int", rows=series(3))
    target.run("CREATE EXTENSION plcuda")
    transfer("--table=t", "--include-foreign-data=gstore_fdw")
    assert contents(target, "t") == [(1,), (2,), (3,)]


def test_objects_that_name_a_store_are_restored_after_it(source, target, transfer):
    create_store(source, "z", "id int", rows=series(3))
    source.run("""
        CREATE VIEW a AS SELECT gstore_fdw_nitems('z');
        CREATE TABLE names AS SELECT 'z'::reggstore AS name;
        CREATE MATERIALIZED VIEW total AS SELECT sum(id) FROM z""")
    transfer()
    assert target.value("TABLE a") == target.value("SELECT gstore_fdw_nitems(name) FROM names") == 3
    assert target.value("TABLE total") == 6


def test_a_table_whose_definition_names_a_store_is_restored_after_it(source, target, transfer):
    create_store(source, "z", "id int", rows=series(3))
    source.run("""
        CREATE TABLE a (n bigint DEFAULT gstore_fdw_nitems('z'));
        CREATE TABLE b (n bigint CHECK (n IS NULL OR n <= gstore_fdw_nitems('z')));
        CREATE DOMAIN size AS bigint DEFAULT gstore_fdw_nitems('z');
        CREATE TABLE c (n size);
        INSERT INTO a DEFAULT VALUES; INSERT INTO b DEFAULT VALUES; INSERT INTO c DEFAULT VALUES""")
    transfer()
    assert [contents(target, name) for name in "abc"] == [[(3,)], [(None,)], [(3,)]]


def test_a_store_whose_definition_names_itself_is_restored(source, target, transfer):
    create_store(source, "t", "n bigint")
    source.run("""
        ALTER TABLE t ALTER n SET DEFAULT gstore_fdw_nitems('t'),
                      ADD CHECK (n <= gstore_fdw_nitems('t'));
        INSERT INTO t DEFAULT VALUES""")
    transfer()
    target.run("INSERT INTO t DEFAULT VALUES")
    assert contents(target, "t") == [(0,), (1,)]
    target.run("DROP FOREIGN TABLE t")


def test_a_restored_store_can_be_refreshed(source, target, transfer):
    source.run("CREATE TABLE origin AS SELECT 1 AS a, 2 AS b, 3 AS c")
    source.run("SELECT plcuda.gstore_create('t', 'TABLE origin')")
    source.run("ALTER TABLE t DROP a; ALTER TABLE t RENAME c TO a")
    transfer()
    target.run("INSERT INTO origin VALUES (4, 5, 6); SELECT plcuda.gstore_refresh('t')")
    assert contents(target, "t") == [(2, 3), (5, 6)]


@pytest.mark.parametrize(
    ("column_type", "value", "refused"),
    [("int", "1", False), ("text", "é", True), ("text[]", "{é}", True), ("jsonb", '"é"', True)],
)
def test_text_is_not_restored_into_another_encoding(cluster, source, column_type, value, refused):
    create_store(source, "t", f"v {column_type}", rows=f"VALUES ('{value}')")
    with empty_database(cluster, "ENCODING 'LATIN1'") as target:
        assert bool(errors_in_restoring(cluster, source, target)) == refused
        if not refused:
            assert contents(target, "t") == [(1,)]


def test_reading_a_key_locks_only_a_store(db):
    create_store(db, "t", "id int")
    db.run("CREATE TABLE heap ()")
    db.run("BEGIN; SELECT 't'::plcuda.gstore_key, 'heap'::plcuda.gstore_key")
    locks = "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND relation = %s::regclass"
    assert [db.value(locks, name) for name in ["t", "heap"]] == [1, 0]
    db.run("COMMIT")
