"""Ordinary SQL on a store, mostly compared with the same on a heap table."""

import random

import pytest
from stores import CHUNK_ROWS, Twins, chunk_count, contents, create_role, create_store, series

COLUMNS = "id int, x real, note text"
VALUES = "i, nullif(i % 7, 0) / 2.0, CASE WHEN i % 5 > 0 THEN repeat('n', i % 11) END"


@pytest.fixture
def twins(connect):
    return Twins(connect)


STATEMENTS = [
    "INSERT INTO t VALUES (0, 1.5, 'one'), (NULL, NULL, NULL) RETURNING *",
    "INSERT INTO t (note) VALUES ('') RETURNING t, tableoid::regclass",
    "INSERT INTO t DEFAULT VALUES",
    "INSERT INTO t SELECT * FROM t",
    "INSERT INTO t SELECT * FROM t WHERE false",
    "INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING",
    "UPDATE t SET x = x + 1",
    "UPDATE t SET id = id + 1000 WHERE id % 3 = 0 RETURNING *",
    "UPDATE t SET note = NULL WHERE x > 1 RETURNING id",
    "UPDATE t SET (id, x) = (SELECT max(id), min(x) FROM t) WHERE id < 9",
    "UPDATE t SET note = u.note FROM t AS u WHERE u.id = t.id + 1 RETURNING t.*, u.x",
    "UPDATE t SET x = 0 WHERE false",
    "DELETE FROM t",
    "DELETE FROM t WHERE note IS NULL RETURNING *",
    "DELETE FROM t WHERE id > 90 RETURNING note, tableoid::regclass",
    "DELETE FROM t USING t AS u WHERE u.id = 2 * t.id RETURNING t, u.id",
    "DELETE FROM t WHERE id IN (SELECT id FROM t ORDER BY x, id LIMIT 5)",
    "TRUNCATE t",
    "TRUNCATE t; INSERT INTO t VALUES (1); TRUNCATE t; INSERT INTO t VALUES (2)",
    "CREATE VIEW v AS SELECT id, note FROM t WHERE id < 9; UPDATE v SET note = 'v' RETURNING *",
]


@pytest.mark.parametrize("options", ["", "durable 'false'"])
@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_write_acts_as_on_a_heap_table(twins, statement, options):
    twins.create("t", COLUMNS, options, series(100, VALUES))
    for end in ["ROLLBACK", "COMMIT"]:
        twins.run(f"BEGIN; {statement}; TABLE t; {end}")
        twins.run("TABLE t")
        assert twins.store.value("SELECT gstore_fdw_nitems('t') - count(*) FROM t") == 0


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM t",
        "SELECT note, id FROM t WHERE x IS NULL",
        "SELECT t, tableoid::regclass FROM t",
        "SELECT count(*) FROM (SELECT FROM t LIMIT 3) AS s",
        "SELECT i, (SELECT sum(id) FROM t WHERE x > i) FROM generate_series(0, 4) AS i",
        "SELECT a.id, b.note FROM t AS a, LATERAL (SELECT * FROM t WHERE id = a.id + 1 LIMIT 1) b",
        "SELECT * FROM t AS a FULL JOIN t AS b ON a.id = b.id + 50",
        "SELECT * FROM t WHERE id < 5 FOR UPDATE",
        "SELECT * FROM t WHERE id < 5 FOR SHARE",
    ],
)
@pytest.mark.parametrize("count", [0, 100])
def test_a_query_reads_as_from_a_heap_table(twins, query, count):
    twins.create("t", COLUMNS, rows=series(count, VALUES))
    twins.run(query)


@pytest.mark.parametrize("count", [CHUNK_ROWS - 1, CHUNK_ROWS, CHUNK_ROWS + 1])
def test_rows_at_the_edge_of_a_chunk_can_be_changed(twins, count):
    twins.create("t", "id int, x int", rows=series(count, "i, nullif(i % 64, 0)"))
    twins.run(f"UPDATE t SET x = -1 WHERE id IN (1, {CHUNK_ROWS - 1}) RETURNING *")
    twins.run(f"DELETE FROM t WHERE id >= {CHUNK_ROWS - 1} RETURNING *")
    twins.compare()


@pytest.mark.parametrize("width", [0, 1600])
def test_a_store_may_have_no_columns_or_the_most_allowed(twins, width):
    twins.create("t", ", ".join(f"c{n} smallint" for n in range(width)))
    twins.run(f"INSERT INTO t {series(3, ', '.join(f'i + {n}' for n in range(width)))}")
    twins.run("SELECT t::text FROM t; DELETE FROM t RETURNING t::text; SELECT count(*) FROM t")


def copy_in(db, command, data):
    with db.connection.cursor() as cursor:
        with cursor.copy(command) as copy:
            copy.write(data)
        return cursor.rowcount


@pytest.mark.parametrize("form", ["text", "csv", "binary"])
def test_copy_loads_what_copy_wrote(twins, form):
    count = CHUNK_ROWS + 10
    twins.create("t", COLUMNS)
    rows = series(count, "i, (i / 4.0)::real, nullif(i % 3, 0) || E'\\t,'")
    with twins.heap.connection.cursor().copy(f"COPY ({rows}) TO STDOUT (FORMAT {form})") as copy:
        data = b"".join(copy)
    for db in [twins.heap, twins.store]:
        assert copy_in(db, f"COPY t FROM STDIN (FORMAT {form})", data) == count
    twins.compare()


def test_copy_takes_a_column_list_defaults_and_a_filter(db):
    create_store(db, "t", "id int, x int DEFAULT 7, twice int GENERATED ALWAYS AS (2 * id) STORED")
    assert copy_in(db, "COPY t (id) FROM STDIN WHERE id <> 2", "1\n2\n3\n") == 2
    assert contents(db, "t") == [(1, 7, 2), (3, 7, 6)]


@pytest.mark.parametrize(("line", "sqlstate"), [("x", "22P02"), ("\\N", "23502"), ("-1", "23514")])
def test_copy_that_fails_late_leaves_nothing(db, line, sqlstate):
    create_store(db, "t", "id int NOT NULL CHECK (id > 0)", rows="VALUES (5)")
    with pytest.raises(db.connection.Error) as raised:
        copy_in(db, "COPY t FROM STDIN", "1\n" * (CHUNK_ROWS + 10) + f"{line}\n")
    assert raised.value.sqlstate == sqlstate
    db.run("INSERT INTO t VALUES (6)")
    assert contents(db, "t") == [(5,), (6,)]


def test_truncate_takes_stores_and_tables_together(twins):
    twins.create("a", "id serial, x int", rows="(x) VALUES (1), (2)")
    twins.create("b", "id int", "durable 'false'", "VALUES (1)")
    twins.create("spared", "id int", rows="VALUES (1)")
    twins.run("CREATE TABLE h AS SELECT 1; TRUNCATE a, h, b RESTART IDENTITY")
    twins.run("INSERT INTO a (x) VALUES (3); TABLE a; TABLE b; TABLE h; TABLE spared")


def test_a_read_only_transaction_reads_but_cannot_write(twins):
    twins.create("t", "id int", rows="VALUES (1)")
    twins.run("SET default_transaction_read_only = on")
    for statement in ["INSERT INTO t VALUES (2)", "DELETE FROM t", "TRUNCATE t"]:
        twins.fails(statement, "25006")
    twins.run("TABLE t; SELECT pg_current_xact_id_if_assigned()")


@pytest.mark.parametrize(
    "statement",
    ["TABLE t", "INSERT INTO t VALUES (4)", "UPDATE t SET id = -id", "DELETE FROM t WHERE id = 1"],
)
def test_explain_runs_a_statement_only_with_analyze(twins, statement):
    twins.create("t", "id int", rows=series(3))
    for options in ["VERBOSE", "ANALYZE, VERBOSE"]:
        for db in [twins.heap, twins.store]:
            (plan,) = db.value(f"EXPLAIN ({options}, FORMAT JSON) {statement}")
            assert plan["Plan"]["Relation Name"] == "t"
        twins.run("TABLE t")


def plan_of(db, query, options=""):
    (plan,) = db.value(f"EXPLAIN ({options} FORMAT JSON) {query}")
    return plan["Plan"]


def test_a_scan_reads_only_the_columns_it_needs(db):
    create_store(db, "t", "id int, wide text", rows=series(2000, "i, repeat(md5(i::text), 100)"))

    def buffers(column):
        db.run(f"SELECT count({column}) FROM t")  # Fills the catalog caches.
        plan = plan_of(db, f"SELECT count({column}) FROM t", "ANALYZE, BUFFERS,")
        return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]

    assert 3 * buffers("id") < buffers("wide")


def test_analyze_gathers_the_statistics_of_the_live_rows(twins):
    twins.create("t", COLUMNS, rows=series(2000, VALUES))
    twins.run("DELETE FROM t WHERE id > 1500")
    twins.run("""
        ANALYZE t;
        SELECT reltuples FROM pg_class WHERE oid = 't'::regclass;
        SELECT attname, null_frac, n_distinct, histogram_bounds::text FROM pg_stats
        WHERE schemaname = current_schema AND tablename = 't'""")
    assert plan_of(twins.store, "TABLE t")["Plan Rows"] == 1500
    assert 250 < plan_of(twins.store, "SELECT * FROM t WHERE note IS NULL")["Plan Rows"] < 350


def test_analyze_samples_every_chunk(db):
    count = 3 * CHUNK_ROWS
    create_store(db, "t", "id int", rows=series(count))
    db.run("SET default_statistics_target = 10; ANALYZE t")
    assert db.value("SELECT reltuples FROM pg_class WHERE oid = 't'::regclass") == count
    estimate = plan_of(db, f"SELECT * FROM t WHERE id > {2 * CHUNK_ROWS}")["Plan Rows"]
    assert estimate == pytest.approx(CHUNK_ROWS, rel=0.25)


@pytest.mark.parametrize(
    "options",
    ["pinning '0', format 'pgstrom'", "device_id '0', format 'default'", "resident 'false'"],
)
def test_valid_options_are_accepted(db, options):
    create_store(db, "t", "id int, note text OPTIONS (compression 'none')", options, "VALUES (1)")
    assert contents(db, "t") == [(1, None)]


TABLE_OPTIONS = ["pinning", "device_id", "format", "durable", "resident"]


@pytest.mark.parametrize(
    ("change", "valid"),
    [
        ("OPTIONS (colour 'red')", TABLE_OPTIONS),
        ("OPTIONS (compression 'pglz')", TABLE_OPTIONS),
        ("ALTER note OPTIONS (pinning '0')", ["compression"]),
    ],
)
def test_a_wrong_option_lists_the_right_ones(db, change, valid):
    create_store(db, "t", "note text")
    error = db.error(f"ALTER FOREIGN TABLE t {change}")
    assert error.sqlstate == "HV00D"
    assert [name for name in valid if name not in error.diag.message_hint] == []


@pytest.mark.parametrize(
    "definition",
    [
        *[
            f"(note text) SERVER gstore_fdw OPTIONS ({option})"
            for option in [
                "pinning '-1'",
                "pinning ''",
                "pinning '0x'",
                "device_id '99999999999'",
                "format 'arrow'",
                "durable 'perhaps'",
                "resident '2'",
            ]
        ],
        "(note text OPTIONS (compression 'zip')) SERVER gstore_fdw",
    ],
)
def test_a_wrong_value_of_an_option_is_refused(db, definition):
    assert db.error(f"CREATE FOREIGN TABLE t {definition}").sqlstate == "22023"


@pytest.mark.parametrize(
    ("statement", "sqlstate"),
    [
        ("INSERT INTO t VALUES (8, 1), (NULL, 1)", "23502"),
        ("INSERT INTO t VALUES (8, 1), (9, 100)", "23514"),
        ("UPDATE t SET id = nullif(id, 3)", "23502"),
        ("UPDATE t SET x = 40 * id", "23514"),
        ("UPDATE t SET id = 100 * id", "23514"),
        ("INSERT INTO small VALUES (8, 50)", "44000"),
        ("UPDATE small SET x = 50", "44000"),
    ],
)
def test_a_violation_undoes_the_whole_statement(twins, statement, sqlstate):
    columns = """id int NOT NULL, x int CHECK (x < 100),
                 total int GENERATED ALWAYS AS (id + x) STORED CHECK (total < 200)"""
    twins.create("t", columns, rows="VALUES (1, NULL), (2, 2), (3, 3)")
    twins.run("CREATE VIEW small AS SELECT id, x FROM t WHERE x < 10 WITH CHECK OPTION")
    twins.fails(statement, sqlstate)
    twins.run("TABLE t")


def test_defaults_and_generated_columns_are_stored(twins):
    columns = """id serial, n int GENERATED ALWAYS AS IDENTITY, x int DEFAULT 4,
                 square text GENERATED ALWAYS AS ((x * x)::text) STORED"""
    twins.create("t", columns)
    twins.run("INSERT INTO t (x) VALUES (DEFAULT), (5), (NULL) RETURNING *")
    twins.run("UPDATE t SET x = 6 WHERE id = 1 RETURNING *; UPDATE t SET id = -id; TABLE t")


@pytest.fixture
def partitioned(twins):
    """Two stores, the second with its columns in another order, and a heap table."""
    twins.run("CREATE TABLE p (id int, note text) PARTITION BY RANGE (id)")
    twins.create_partition("low", "p", "FOR VALUES FROM (0) TO (10)")
    twins.create("middle", "gone int, note text, id int")
    twins.run("""
        ALTER TABLE middle DROP gone;
        ALTER TABLE p ATTACH PARTITION middle FOR VALUES FROM (10) TO (20);
        CREATE TABLE high PARTITION OF p FOR VALUES FROM (20) TO (30)""")
    twins.run(f"INSERT INTO p {series(29, 'i * 7 % 30, i::text')} RETURNING *, tableoid::regclass")
    return twins


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO p SELECT 29 - id, note FROM p",
        "UPDATE p SET note = note || '!' WHERE id % 2 = 0 RETURNING *, tableoid::regclass",
        "UPDATE p SET id = id - 20 WHERE id >= 20 RETURNING *, tableoid::regclass",
        "UPDATE p SET id = 15 WHERE id IN (12, 25) RETURNING *, tableoid::regclass",
        "DELETE FROM p WHERE id % 3 = 0 RETURNING *",
        "TRUNCATE p",
        "ANALYZE p; SELECT reltuples FROM pg_class WHERE oid = 'p'::regclass",
        "ALTER TABLE p DETACH PARTITION low; INSERT INTO low VALUES (99); TABLE low",
    ],
)
def test_a_store_works_as_a_partition(partitioned, statement):
    partitioned.run(f"{statement}; SELECT *, tableoid::regclass FROM p")


def test_copy_routes_rows_to_stores(partitioned):
    for db in [partitioned.heap, partitioned.store]:
        copy_in(db, "COPY p FROM STDIN", "".join(f"{i % 30}\t{i}\n" for i in range(100)))
    partitioned.run("SELECT *, tableoid::regclass FROM p")


@pytest.mark.parametrize("statement", ["INSERT INTO low VALUES (15)", "UPDATE middle SET id = 5"])
def test_a_partition_keeps_to_its_bounds(partitioned, statement):
    partitioned.fails(statement, "23514")


def test_a_row_cannot_move_out_of_a_store(partitioned):
    assert partitioned.store.error("UPDATE p SET id = 25 WHERE id = 5").sqlstate == "23514"
    partitioned.run("TABLE p")


def test_row_security_of_the_parent_applies_to_a_store(partitioned):
    role = create_role(partitioned.store, "tenant")
    partitioned.run(f"""
        ALTER TABLE p ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON p USING (id % 2 = 0) WITH CHECK (note <> 'forbidden');
        GRANT ALL ON p TO {role};
        SET ROLE {role}""")
    for key in [2, 12]:
        partitioned.fails(f"INSERT INTO p VALUES ({key}, 'forbidden')", "42501")
        partitioned.fails(f"UPDATE p SET note = 'forbidden' WHERE id = {key}", "42501")
    partitioned.fails("UPDATE p SET id = 2, note = 'forbidden' WHERE id = 22", "42501")
    partitioned.run("INSERT INTO p VALUES (2, 'fine'); UPDATE p SET note = 'mine'; TABLE p")
    partitioned.run("RESET ROLE; TABLE p")


def random_write(rng):
    start, step = rng.randrange(2 * CHUNK_ROWS), rng.choice([1, 7, 64])
    end = start + rng.choice([0, 60, 3000, 30_000])
    chosen = f"id BETWEEN {start} AND {end} AND id % {step} = 0"
    return rng.choice(
        [
            f"INSERT INTO t SELECT {VALUES} FROM generate_series({start}, {end}, {step}) AS i",
            f"INSERT INTO t VALUES ({start}, NULL, 'single')",
            f"UPDATE t SET x = coalesce(x, 0) + 1, note = nullif(note || 'u', 'uu') WHERE {chosen}",
            f"DELETE FROM t WHERE {chosen}",
        ]
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_a_random_workload_leaves_the_same_rows_as_on_a_heap_table(twins, seed):
    rng = random.Random(seed)
    summary = "SELECT count(*), sum(id), sum(id * x::float8), sum(hashtext(note) # id) FROM t"
    twins.create("t", COLUMNS, rows=series(2 * CHUNK_ROWS + 100, VALUES))
    assert chunk_count(twins.store, "t") >= 3
    for _ in range(8):
        twins.run("BEGIN; SAVEPOINT s")
        for _ in range(rng.randrange(1, 7)):
            twins.run(random_write(rng))
            if rng.random() < 0.15:
                twins.store.run("SELECT plcuda.gstore_compact('t')")
            if rng.random() < 0.6:
                twins.run(rng.choice(["SAVEPOINT s", "ROLLBACK TO s", "RELEASE s; SAVEPOINT s"]))
        twins.run(f"{summary}; {rng.choice(['COMMIT', 'COMMIT', 'ROLLBACK'])}")
    twins.compare()
    assert twins.store.value("SELECT gstore_fdw_nitems('t') - count(*) FROM t") == 0
