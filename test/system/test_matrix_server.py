"""The matrix functions amid the server's machinery: storage, limits, cancelling, plans, dumps."""

import subprocess

import pytest
from psycopg import errors
from stores import FORCE_PARALLEL

# 300 x 200 integers that compress, but not to nothing. Element [i][j] is 1000 i + j % 7.
MATRIX = """(SELECT array_agg(ARRAY(SELECT 1000 * i + j % 7 FROM generate_series(1, 200) AS j))
             FROM generate_series(1, 300) AS i)"""
EVERY_FUNCTION = """
    ARRAY[array_matrix_validation(m)::text, array_matrix_height(m)::text,
          array_matrix_width(m)::text, md5(transpose(m)::text), md5(rbind(m, m)::text),
          md5(cbind(m, 1)::text), (SELECT md5(cbind(v)::text) FROM (VALUES (m), (m)) AS t (v))]"""

STORAGE = {
    "uncompressed": "SET STORAGE EXTERNAL",
    "pglz": "SET COMPRESSION pglz",
    "lz4": "SET COMPRESSION lz4",
    "compressed in the row": "SET STORAGE MAIN",
}


def store(db, value, storage):
    db.run("CREATE TABLE stored (m int[])")
    try:
        db.run(f"ALTER TABLE stored ALTER m {STORAGE[storage]}")
    except errors.FeatureNotSupported:
        pytest.skip(f"this server was built without {storage}")
    db.run(f"INSERT INTO stored VALUES ({value})")


@pytest.mark.parametrize("storage", STORAGE)
def test_stored_matrices(db, storage):
    store(db, MATRIX, storage)
    expected = db.value(f"SELECT {EVERY_FUNCTION} FROM (SELECT {MATRIX} OFFSET 0) AS t (m)")
    assert expected[:3] == ["true", "300", "200"]
    assert db.value(f"SELECT {EVERY_FUNCTION} FROM stored") == expected

    db.run("UPDATE stored SET m[300][200] = NULL")
    assert db.value("SELECT array_matrix_validation(m) FROM stored") is False
    for function in ["array_matrix_height", "transpose"]:
        assert "null at [300][200]" in str(db.error(f"SELECT {function}(m) FROM stored"))

    db.run("UPDATE stored SET m[300][200] = 300004")
    assert db.value(f"SELECT {EVERY_FUNCTION} FROM stored") == expected


@pytest.mark.parametrize("change", ["NULL", "m[9][9] := NULL; m[9][9] := 9002"])
def test_expanded_matrices(db, change):
    db.run(f"""
        CREATE FUNCTION in_a_variable(m int[]) RETURNS text[] LANGUAGE plpgsql
        AS $$ BEGIN {change}; RETURN {EVERY_FUNCTION}; END $$""")
    expected = db.value(f"SELECT {EVERY_FUNCTION} FROM (SELECT {MATRIX} OFFSET 0) AS t (m)")
    assert db.value(f"SELECT in_a_variable({MATRIX})") == expected


def test_null_in_an_expanded_matrix(db):
    error = db.error(f"""
        DO $$ DECLARE m int[] := {MATRIX}; BEGIN
          m[2][3] := NULL;
          ASSERT NOT array_matrix_validation(m);
          PERFORM array_matrix_width(m);
        END $$""")
    assert "null at [2][3]" in str(error)


def buffers_touched(db, query):
    db.run(query)  # Fills the catalog caches.
    (plan,) = db.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}")
    return plan["Plan"]["Shared Hit Blocks"] + plan["Plan"]["Shared Read Blocks"]


@pytest.mark.parametrize("storage", ["uncompressed", "pglz"])
def test_shape_reads_only_the_header(db, storage):
    store(db, "ARRAY(SELECT i / 16 FROM generate_series(1, 2000000) AS i)", storage)
    assert buffers_touched(db, "SELECT array_length(m, 1) FROM stored") > 50
    for function in ["height", "width", "validation"]:
        assert buffers_touched(db, f"SELECT array_matrix_{function}(m) FROM stored") < 10


TALL = "array_fill(1, ARRAY[200000])"
WIDE = "array_fill(1, ARRAY[1, 200000])"


@pytest.mark.parametrize(
    ("query", "detail"),
    [
        (f"SELECT rbind({TALL}, {WIDE})", "The result would be 200001 x 200000"),
        (f"SELECT cbind({TALL}, {WIDE})", "The result would be 200000 x 200001"),
        (f"SELECT rbind(m) FROM (VALUES ({TALL}), (NULL), ({WIDE})) AS t (m)", "input row 3 "),
        (f"SELECT cbind(m) FROM (VALUES ({TALL}), ({WIDE})) AS t (m)", "input row 2 "),
        (
            "SELECT array_matrix(VARIADIC array_fill(true, ARRAY[1000000]))"
            " FROM generate_series(1, 200)",
            "input row 135 ",
        ),
    ],
)
def test_result_past_the_array_limit(db, query, detail):
    error = db.error(query)
    assert isinstance(error, errors.ProgramLimitExceeded)
    assert detail in error.diag.message_detail
    assert "gstore_fdw" in error.diag.message_hint


@pytest.mark.parametrize(
    "call", ["transpose({})", "rbind({}, m)", "cbind({}, m)", "rbind({}, 1)", "cbind(1, {})"]
)
def test_cancel_stops_a_function_midway(db, call):
    # Nothing between the request and nextval looks for interrupts, unless our function does.
    db.run("CREATE SEQUENCE reached")
    operand = "CASE WHEN pg_cancel_backend(pg_backend_pid()) THEN m END"
    error = db.error(f"""
        SELECT CASE WHEN {call.format(operand)} IS NOT NULL THEN nextval('reached') END
        FROM (SELECT array_fill(1, ARRAY[1000, 1000]) OFFSET 0) AS t (m)""")
    assert isinstance(error, errors.QueryCanceled)
    assert db.value("SELECT is_called FROM reached") is False


def test_timeout_stops_unnesting_midway(db):
    db.run("CREATE TABLE tall AS SELECT array_fill(true, ARRAY[60000000]) AS m")
    # Going on past the timeout would end in another error, seconds later.
    db.run("SET temp_file_limit = '500MB'; SET statement_timeout = '300ms'")
    error = db.error("SELECT count(*) FROM tall, matrix_unnest(m) AS (x boolean)")
    assert isinstance(error, errors.QueryCanceled)


def test_hash_aggregate_that_spills(db):
    db.run("SET work_mem = '64kB'; SET enable_sort = off")
    query = """
        SELECT array_matrix(i, -i) = array_agg(ARRAY[i, -i])
               AND rbind(ARRAY[i]) = array_agg(i) AS same
        FROM generate_series(1, 20000) AS i GROUP BY i % 2000"""
    (plan,) = db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")
    assert plan["Plan"]["HashAgg Batches"] > 1
    assert db.rows(query) == [(True,)] * 2000


def test_in_a_parallel_worker(db):
    db.run("CREATE TABLE t AS SELECT i FROM generate_series(1, 3) AS i")
    db.run(FORCE_PARALLEL)
    query = "SELECT cbind(transpose(array_matrix(i, -i)), 0), attnum_of('t', 'i') FROM t"
    (plan,) = db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")
    assert plan["Plan"]["Workers Launched"] == 1
    assert db.rows(query) == [([[1, 2, 3, 0], [-1, -2, -3, 0]], 1)]


def test_planner_knows_the_height_of_a_constant(db):
    (plan,) = db.value(
        "EXPLAIN (FORMAT JSON)"
        " SELECT * FROM matrix_unnest(array_fill(0, ARRAY[37, 2])) AS (a int, b int)"
    )
    assert plan["Plan"]["Plan Rows"] == 37


def test_dump_and_restore_from_another_schema(cluster, db):
    def client(program, *arguments, script=None):
        return subprocess.run(
            [cluster.installation.bindir / program, *arguments],
            input=script,
            env=cluster.client_environment(),
            text=True,
            stdout=subprocess.PIPE,
            check=True,
        ).stdout

    db.run("CREATE DATABASE matrix_dumped")
    db.run("CREATE DATABASE matrix_restored")
    with cluster.connect("matrix_dumped") as source:
        source.execute("""
            CREATE SCHEMA "Odd %s name";
            CREATE EXTENSION plcuda SCHEMA "Odd %s name";
            SET search_path = public, "Odd %s name";
            CREATE DOMAIN matrix AS real[] CHECK (array_matrix_validation(VALUE));
            CREATE TABLE t (m matrix);
            INSERT INTO t VALUES ('{{1,2},{3,4}}');
            CREATE INDEX ON t (array_matrix_height(m));
            CREATE VIEW v AS
              SELECT array_matrix(a, b), array_matrix(a, b, 3, 4, 5, 6, 7, 8, 9) AS wide, rbind(m)
              FROM t, matrix_unnest(cbind(transpose(m), '{}')) AS (a real, b real)""")
        expected = source.execute("TABLE v").fetchall()
    assert expected[0][0] == [[1, 3], [2, 4]]
    dump = client("pg_dump", "matrix_dumped")
    client("psql", "-X", "-v", "ON_ERROR_STOP=1", "matrix_restored", script=dump)
    with cluster.connect("matrix_restored") as target:
        assert target.execute("TABLE v").fetchall() == expected


def test_unnest_runs_again_for_each_outer_row(db):
    outer = "generate_series(1, 50) AS g"
    inner = "matrix_unnest(ARRAY[g, -g]) AS (a int)"
    assert db.rows(f"SELECT a FROM {outer}, {inner}") == [
        (s * g,) for g in range(1, 51) for s in (1, -1)
    ]
    assert db.rows(f"SELECT (SELECT max(a) FROM {inner}) FROM {outer}") == [
        (g,) for g in range(1, 51)
    ]


def test_unnest_beside_another_function(db):
    functions = "matrix_unnest(ARRAY[1, 2]) AS (a int), matrix_unnest(ARRAY[true]) AS (b bool)"
    assert db.rows(f"SELECT * FROM ROWS FROM ({functions})") == [(1, True), (2, None)]


@pytest.mark.parametrize(
    "call",
    [
        "plcuda_array_matrix_scalars_transfn(NULL, 1)",
        "plcuda_array_matrix_array_transfn(NULL, ARRAY[1])",
        "plcuda_array_matrix_bits_transfn(NULL, B'1')",
        "plcuda_rbind_transfn(NULL, ARRAY[1])",
    ],
)
def test_direct_call_of_a_transition_function(db, call):
    # Depending on its minor version, the parser may refuse the call first.
    assert isinstance(
        db.error(f"SELECT {call} IS NULL"), errors.FeatureNotSupported | errors.UndefinedFunction
    )
