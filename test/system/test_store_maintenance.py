"""The functions, the type and the views that come with gstore_fdw."""

import pytest
from stores import CHUNK_ROWS, chunk_count, contents, create_store, fingerprint, series, statistic


@pytest.fixture
def source(db):
    db.run('CREATE TABLE source (id int, note varchar(9) COLLATE "POSIX")')
    db.run("INSERT INTO source VALUES (1, 'a'), (2, NULL)")


@pytest.fixture
def created(db, source):
    db.run("SELECT plcuda.gstore_create('t', 'SELECT * FROM source')")


def refresh(db):
    return db.value("SELECT plcuda.gstore_refresh('t')")


def merge(db, keys, query):
    return db.value("SELECT plcuda.gstore_merge('t', %s::text[], %s)", keys, query)


def test_create_takes_columns_and_rows_from_the_query(db, created):
    columns = """SELECT attname, atttypid, atttypmod, attcollation FROM pg_attribute
                 WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
    assert db.rows(columns, "t") == db.rows(columns, "source")
    assert contents(db, "t") == contents(db, "source")


@pytest.mark.parametrize(
    ("name", "relname"), [("Mixed", "mixed"), ('"A.b; ""c"""', 'A.b; "c"'), ("{}.t", "t")]
)
def test_create_reads_its_name_as_regclass_does(db, name, relname):
    name = name.format(db.schema)
    oid = db.value(
        """SELECT plcuda.gstore_create(%s, 'SELECT 1 AS "Odd ""one" -- end')::oid""", name
    )
    assert db.value("SELECT relname FROM pg_class WHERE oid = %s", oid) == relname
    assert db.value("SELECT plcuda.gstore_refresh(%s::reggstore)", name) == 1
    assert db.value(f'SELECT "Odd ""one" FROM {name}') == 1


@pytest.mark.parametrize(
    ("name", "query", "sqlstates"),
    [
        ("t", "", "42601 0A000"),
        ("t", "SELECT 1; DELETE FROM source", "42601 0A000"),
        ("t", "DELETE FROM source RETURNING *", "42601 0A000"),
        ("t", "WITH d AS (DELETE FROM source RETURNING *) TABLE d", "42601 0A000"),
        ("t", "SELECT 1 AS a INTO other", "42601 0A000"),
        ("t", "SELECT 1 AS a, 2 AS a", "42701"),
        ("t", "SELECT 1 / (id - 2) AS a FROM source", "22012"),
        ("source", "SELECT 1 AS a", "42P07"),
        ("pg_temp.t", "SELECT 1 AS a", "0A000"),
        ("t u", "SELECT 1 AS a", "42602"),
    ],
)
def test_create_refuses_a_bad_name_or_query(db, source, name, query, sqlstates):
    assert (
        db.error("SELECT plcuda.gstore_create(%s, %s)", name, query).sqlstate in sqlstates.split()
    )


def test_refresh_replaces_the_rows_and_notes_the_time(db, created):
    db.run("INSERT INTO t VALUES (9); DELETE FROM source WHERE id = 1")
    db.run("INSERT INTO source VALUES (3), (4)")
    start = db.value("SELECT clock_timestamp()")
    assert refresh(db) == 3
    assert contents(db, "t") == contents(db, "source")
    assert statistic(db, "t", "last_refresh") >= start
    db.run("DELETE FROM source")
    assert (refresh(db), contents(db, "t")) == (0, [])


def test_refresh_can_be_rolled_back(db, created):
    db.run("BEGIN; DELETE FROM source WHERE id = 2")
    assert (refresh(db), contents(db, "t")) == (1, [(1, "a")])
    db.run("ROLLBACK")
    assert contents(db, "t") == [(1, "a"), (2, None)]


@pytest.mark.parametrize(("key", "sqlstate"), [("NULL", "23502"), ("0", "23514")])
def test_refresh_that_breaks_a_constraint_keeps_the_old_rows(db, created, key, sqlstate):
    db.run("ALTER TABLE t ALTER id SET NOT NULL, ADD CHECK (id > 0)")
    db.run(f"INSERT INTO source VALUES ({key})")
    assert db.error("SELECT plcuda.gstore_refresh('t')").sqlstate == sqlstate
    assert contents(db, "t") == [(1, "a"), (2, None)]


@pytest.mark.parametrize(
    ("change", "row"),
    [
        ("ALTER TABLE t RENAME id TO key", (3, "c")),
        ("ALTER TABLE t DROP id", ("c",)),
        ("ALTER TABLE t ADD more int", (3, "c", None)),
        ("ALTER TABLE t RENAME id TO key; ALTER TABLE t RENAME note TO id", (3, "c")),
        ("ALTER TABLE source ADD more int", (3, "c")),
        ("CREATE TEMP TABLE source (id int, note text)", (3, "c")),
        ("SET search_path = ''", (3, "c")),
    ],
)
def test_refresh_survives_later_changes(db, created, change, row):
    db.run(f"TRUNCATE source; INSERT INTO source VALUES (3, 'c'); {change}")
    assert db.value(f"SELECT plcuda.gstore_refresh('{db.schema}.t')") == 1
    assert contents(db, f"{db.schema}.t") == [row]


def test_refresh_converts_a_source_column_whose_type_has_changed(db, created):
    db.run("ALTER TABLE source ALTER id TYPE real")
    refresh(db)
    assert contents(db, "t") == [(1, "a"), (2, None)]


def test_the_remembered_query_does_not_depend_on_settings(db):
    db.run("SET datestyle = 'SQL, DMY'; SET extra_float_digits = -10")
    query = "SELECT date '03/02/2001' AS d, float8 '0.123456789012' AS x"
    db.run("SELECT plcuda.gstore_create('t', %s)", query)
    db.run("RESET datestyle; RESET extra_float_digits")
    refresh(db)
    assert db.rows("SELECT d::text, x FROM t") == [("2001-02-03", 0.123456789012)]


def test_refresh_needs_a_query(db):
    create_store(db, "t", "id int", rows="VALUES (1)")
    assert db.error("SELECT plcuda.gstore_refresh('t')").sqlstate == "55000"
    assert statistic(db, "t", "last_refresh") is None


@pytest.fixture
def target(db):
    columns = "id int, part text, x real CHECK (x >= 0), note text DEFAULT 'new'"
    create_store(db, "t", columns, rows="VALUES (1, 'a', 1, 'old'), (1, 'b', 2, 'old')")


@pytest.mark.parametrize(
    ("keys", "query", "written", "rows"),
    [
        (
            "{id,part}",
            "SELECT * FROM (VALUES (5, 'b', 1), (6, 'b', 2)) AS v (x, part, id)",
            2,
            [(1, "a", 1, "old"), (1, "b", 5, "old"), (2, "b", 6, "new")],
        ),
        ("{id}", "SELECT 1 AS id, NULL::text AS note", 2, [(1, "a", 1, None), (1, "b", 2, None)]),
        ("{part}", "SELECT part, 2 * x AS x FROM t", 2, [(1, "a", 2, "old"), (1, "b", 4, "old")]),
        ("{id}", "TABLE t LIMIT 0", 0, [(1, "a", 1, "old"), (1, "b", 2, "old")]),
    ],
)
def test_merge_updates_the_named_columns_and_inserts_the_rest(
    db, target, keys, query, written, rows
):
    assert merge(db, keys, query) == written
    assert contents(db, "t") == rows


def test_merge_of_keys_alone_inserts_the_missing_ones(db, target):
    merge(db, "{id}", series(2, "i AS id"))
    assert contents(db, "t") == [(1, "a", 1, "old"), (1, "b", 2, "old"), (2, None, None, "new")]


@pytest.mark.parametrize(
    ("keys", "query", "sqlstates"),
    [
        ("{id}", series(2, "1 AS id, i AS x"), "21000"),
        ("{id}", series(2, "7 AS id, i AS x"), "21000"),
        ("{id}", series(2, "nullif(i, 2) AS id, i AS x"), "22004"),
        ("{id}", "SELECT 1 AS id, 2 AS unknown", "42703"),
        ("{unknown}", "SELECT 1 AS id", "42703"),
        ("{id}", "SELECT 1 AS x", "42703"),
        ("{id}", series(2, "i AS id, 1 - i AS x"), "23514"),
        ("{id}", "SELECT 1 AS id; DELETE FROM t", "42601 0A000"),
        ("{}", "SELECT 1 AS id", "22023"),
        ("{NULL}", "SELECT 1 AS id", "22004 22023"),
    ],
)
def test_merge_refuses_bad_keys_and_rows(db, target, keys, query, sqlstates):
    error = db.error("SELECT plcuda.gstore_merge('t', %s::text[], %s)", keys, query)
    assert error.sqlstate in sqlstates.split()


def test_merge_fires_triggers_and_runs_its_query_once(db, target):
    db.run("""
        CREATE SEQUENCE s;
        CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE NOTICE '% %', TG_OP, NEW.id; RETURN NULL; END $$;
        CREATE TRIGGER tell AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION tell()""")
    merge(db, "{id}", series(2, "nextval('s')::int AS id, 0 AS x"))
    assert sorted(db.notices) == ["INSERT 2", "UPDATE 1", "UPDATE 1"]


def test_merge_of_an_underestimated_query_has_no_nested_loop(db):
    create_store(db, "t", "id int, x int", rows=series(2000, "i, 0"))
    db.run("""
        LOAD 'auto_explain';
        SET auto_explain.log_min_duration = 0;
        SET auto_explain.log_nested_statements = on;
        SET auto_explain.log_level = notice""")
    query = series(500, "7 * i AS id, 1 AS x") + " WHERE i + 0 = i AND i * 1 = i"
    assert merge(db, "{id}", query) == 500
    (plan,) = [notice for notice in db.notices if "CTE updated" in notice]
    assert "Nested Loop" not in plan


def test_merge_runs_its_query_under_the_settings_of_the_caller(db):
    create_store(db, "t", "id int, setting text")
    merge(db, "{id}", "SELECT 1 AS id, current_setting('enable_nestloop') AS setting")
    assert contents(db, "t") == [(1, "on")]


def test_merge_across_chunks_matches_the_merge_statement(db):
    db.run(f"CREATE TABLE heap AS {series(CHUNK_ROWS + 5000, 'i AS id, i AS x')}")
    create_store(db, "t", "id int, x int", rows="TABLE heap")
    query = series(1000, "97 * i AS id, -i AS x")
    expected = db.run(f"""
        MERGE INTO heap USING ({query}) AS q ON heap.id = q.id
        WHEN MATCHED THEN UPDATE SET x = q.x WHEN NOT MATCHED THEN INSERT VALUES (id, x)""")
    assert merge(db, "{id}", query) == expected.rowcount
    assert fingerprint(db, "t") == fingerprint(db, "heap")


def test_compact_drops_dead_rows_and_no_others(db):
    create_store(db, "t", "id int", rows=series(2 * CHUNK_ROWS))
    dead = db.run("DELETE FROM t WHERE id % 4 = 0").rowcount
    before, size = fingerprint(db, "t"), statistic(db, "t", "disk_bytes")
    assert statistic(db, "t", "ARRAY[rows, dead_rows]") == [3 * dead, dead]

    db.run("BEGIN; SELECT plcuda.gstore_compact('t'); ROLLBACK")
    assert db.value("SELECT plcuda.gstore_compact('t')") == dead
    assert fingerprint(db, "t") == before
    assert statistic(db, "t", "ARRAY[rows, dead_rows]") == [3 * dead, 0]
    assert statistic(db, "t", "disk_bytes") < 0.8 * size
    assert db.value("SELECT plcuda.gstore_compact('t')") == 0


@pytest.mark.parametrize("function", ["compact", "refresh"])
def test_maintenance_cannot_pull_rows_from_under_a_running_write(db, created, function):
    statement = f"UPDATE t SET note = 'b' WHERE plcuda.gstore_{function}(tableoid) >= 0"
    db.run("INSERT INTO t VALUES (3); DELETE FROM t WHERE id = 3")
    assert db.error(statement).sqlstate in ["55006", "27000"]


@pytest.mark.parametrize("function", ["compact", "refresh"])
def test_maintenance_cannot_run_in_a_read_only_transaction(db, created, function):
    error = db.error(f"BEGIN READ ONLY; SELECT plcuda.gstore_{function}('t')")
    assert error.sqlstate == "25006"


def test_a_chunk_with_no_live_rows_goes_at_commit(db):
    create_store(db, "t", "id int", rows=series(2 * CHUNK_ROWS))
    assert chunk_count(db, "t") == 2
    db.run(f"DELETE FROM t WHERE id <= {CHUNK_ROWS}")
    assert (chunk_count(db, "t"), statistic(db, "t", "dead_rows")) == (1, 0)


@pytest.mark.parametrize("between", ["COMMIT", "NULL"])
def test_small_writes_do_not_pile_up_as_chunks(db, between):
    create_store(db, "t", "id int")
    db.run(f"""
        DO $$ BEGIN
          FOR i IN 1..1000 LOOP INSERT INTO t VALUES (i); {between}; END LOOP;
        END $$""")
    assert 0 < chunk_count(db, "t") < 100
    assert fingerprint(db, "t") == fingerprint(db, f"({series(1000)})")


def test_functions_describe_a_store(db):
    create_store(db, "t", "gone int, id bigint", "format 'default'")
    db.run("ALTER TABLE t DROP gone")
    described = "SELECT gstore_fdw_nitems('t'), gstore_fdw_nattrs('t'), gstore_fdw_format('t')"
    assert db.rows(described) == [(0, 2, "pgstrom")]
    assert statistic(db, "t", "ARRAY[rows, dead_rows, disk_bytes]") == [0, 0, 0]
    db.run(f"INSERT INTO t {series(10_000)}")
    assert db.rows(described) == [(10_000, 2, "pgstrom")]
    assert 80_000 <= db.value("SELECT gstore_fdw_rawsize('t')") < 100_000


def test_reggstore_converts_as_regclass_does(db):
    create_store(db, '"A b"', "id int")
    name, oid = '"A b"', db.value("""SELECT '"A b"'::regclass::oid""")
    for given in [f"'{name}'", f"'{db.schema}.{name}'::text", f"'{oid}'", f"{oid}::oid", oid]:
        query = f"SELECT s::text, s::oid, s::int, s::bigint FROM CAST({given} AS reggstore) AS s"
        assert db.rows(query) == [(name, oid, oid, oid)]
    assert db.value(f"SELECT '{name}'::regclass::reggstore::regclass::text") == name
    db.run("SET search_path = public")
    assert db.value(f"SELECT {oid}::reggstore::text") == f"{db.schema}.{name}"


def test_reggstore_travels_in_binary(db):
    create_store(db, "t", "id int")
    db.run("CREATE TABLE names (s reggstore)")
    oid = db.value("SELECT 't'::regclass::oid")
    with db.connection.cursor().copy("COPY names FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["oid"])
        copy.write_row([oid])
    sent = db.connection.execute("TABLE names", binary=True).pgresult.get_value(0, 0)
    assert (db.value("SELECT s::text FROM names"), sent) == ("t", oid.to_bytes(4, "big"))


@pytest.mark.parametrize(
    ("expression", "sqlstate"),
    [
        ("'source'::reggstore", "42809"),
        ("'pg_tables'::text::reggstore", "42809"),
        ("'missing'::reggstore", "42P01"),
        ("gstore_fdw_nitems('source'::regclass::oid::reggstore)", "42809"),
        ("plcuda.gstore_compact('source'::regclass::oid::reggstore)", "42809"),
        ("gstore_fdw_nitems(4000000000::oid::reggstore)", "42P01"),
    ],
)
def test_reggstore_refuses_what_is_not_a_store(db, source, expression, sqlstate):
    assert db.error(f"SELECT {expression}").sqlstate == sqlstate


@pytest.mark.parametrize("count", ["gstore_fdw_nitems('t')", "(SELECT count(*) FROM t)"])
@pytest.mark.parametrize("remove", ["DROP FOREIGN TABLE t", "ALTER TABLE t RENAME TO old"])
def test_cached_plans_find_a_store_made_again(db, connect, count, remove):
    create_store(db, "t", "id int", rows=series(1))
    db.run(f"""
        PREPARE counted AS SELECT {count};
        CREATE FUNCTION counted() RETURNS bigint LANGUAGE plpgsql
        AS $$ BEGIN RETURN {count}; END $$""")
    assert (db.value("EXECUTE counted"), db.value("SELECT counted()")) == (1, 1)
    other = connect()
    other.run(remove)
    create_store(other, "t", "note text, id int", rows=series(2, "'', i"))
    assert (db.value("EXECUTE counted"), db.value("SELECT counted()")) == (2, 2)


def test_a_view_follows_the_store_that_it_names(db):
    create_store(db, "t", "id int", rows=series(2))
    db.run("CREATE VIEW v AS SELECT gstore_fdw_nitems('t'); ALTER TABLE t RENAME TO u")
    db.run("INSERT INTO u VALUES (3)")
    assert db.value("TABLE v") == 3
    assert "'u'::reggstore" in db.value("SELECT pg_get_viewdef('v')")


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM plcuda.gstore_pages",
        "UPDATE plcuda.gstore_pages SET data = ''",
        "UPDATE plcuda.gstore_pages SET data = substr(data, 1, length(data) / 2)",
        "UPDATE plcuda.gstore_pages SET data = set_byte(data, 0, get_byte(data, 0) # 1)",
        "UPDATE plcuda.gstore_pages SET checksum = checksum # 1",
    ],
)
@pytest.mark.parametrize("cure", ["TRUNCATE t", "DROP FOREIGN TABLE t"])
def test_a_damaged_store_says_so_and_can_be_cleared(db, connect, damage, cure):
    create_store(db, "t", "id int, note text", rows=series(1000, "i, i::text"))
    assert db.run(f"{damage} WHERE store::text = %s", f"{db.schema}.t").rowcount > 0
    reader = connect()
    assert reader.error("TABLE t").sqlstate == "XX001"
    reader.run(cure)
    assert chunk_count(db, "t") == 0
