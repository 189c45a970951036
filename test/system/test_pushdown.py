"""What the planner gives to the device, and how the executor uses it."""

import pytest
from pushed_queries import device_node, needed_postgres, pushed
from stores import CHUNK_ROWS, FORCE_PARALLEL, create_store, series
from support import in_background

from tools.processes import wait_until

ROWS = "i, nullif(i % 10, 3), i / 8.0, 'row ' || i"


@pytest.fixture
def twins(pushing):
    pushing.create("t", "id int, k int, x float8, note text", rows=series(5000, ROWS))
    return pushing


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "SELECT sum(x * k), count(*) FILTER (WHERE k = 1) FROM t WHERE id > 5",
            {
                "Pushed Filter": "(id > 5)",
                "Pushed Aggregates": [
                    "sum((x * (k)::double precision))",
                    "count(*) FILTER (WHERE (k = 1))",
                ],
            },
        ),
        (
            "SELECT note || (id + k), k FROM t WHERE note LIKE 'a%' AND id > 5",
            {"Pushed Filter": "(id > 5)", "Pushed Outputs": ["(id + k)"]},
        ),
        ("SELECT k, sum(id) FROM t WHERE id > 5 GROUP BY k", {"Pushed Filter": "(id > 5)"}),
        ("SELECT sum(id) FROM t WHERE id > 5 AND note > 'a'", {"Pushed Filter": "(id > 5)"}),
        ("SELECT sum(id), stddev(x) FROM t WHERE id > 5", {"Pushed Filter": "(id > 5)"}),
        ("SELECT count(DISTINCT k), sum(id ORDER BY x) FROM t", {}),
        ("SELECT * FROM t", {}),
        ("SELECT id FROM t WHERE id > 5 OR note = 'a'", {}),
        ("SELECT id FROM t WHERE id > 5.5", {}),
        ("SELECT id FROM t WHERE x > random()", {}),
        ("SELECT id FROM t WHERE tableoid IS NULL", {}),
    ],
)
def test_explain_shows_what_is_pushed(db, query, expected):
    create_store(db, "t", "id int, k int, x float8, note text", rows=series(9, ROWS))
    db.run("SET plcuda.pushdown_min_rows = 1")
    assert pushed(db, query) == expected
    db.run("SET plcuda.enable_pushdown = off")
    assert not pushed(db, query)


def test_only_a_new_shape_is_compiled(twins, cluster):
    def cache():
        return sorted(cluster.data.glob("pgsql_tmp_plcuda/[0-9a-f]*"))

    # The list comes last, where the planner leaves it however long it is.
    query = "SELECT max(x / {0}) FROM t WHERE id < {2} AND k IN ({1})"
    twins.agree("SELECT max(x) FROM t")  # The first build also notes what the GPU is.
    before = cache()
    node = twins.agree(query.format(2, "1, 2", 9))
    assert min(node["Compile Time"], node["Load Time"], node["Kernel Time"]) > 0
    after = cache()
    assert len(after) == len(before) + 1

    twins.agree(query.format(-7.5, "4, 5, 6, NULL", 4000))
    twins.run("SET plan_cache_mode = force_generic_plan")
    twins.run(f"PREPARE q (float8, int) AS {query.format('$1', '7, 8', '$2')}")
    for values in ["3, 100", "NULL, 100", "3, NULL"]:
        twins.agree(f"EXECUTE q ({values})")
    assert cache() == after


def test_rows_come_in_order_across_batches_chunks_and_deletions(pushing):
    count = 2 * CHUNK_ROWS + 1_001
    pushing.create("t", "gone int, id int, k int, x float8, note text")
    pushing.run(f"INSERT INTO t {series(count, '0, ' + ROWS)}")
    pushing.run("ALTER TABLE t DROP gone; ALTER TABLE t ADD added int")
    pushing.run("DELETE FROM t WHERE id % 1000 < 7")
    for least in [0, CHUNK_ROWS, count - 1, count]:
        query = f"SELECT note, x * 2, k, added FROM t WHERE id > {least} AND note NOT LIKE '%5'"
        assert pushing.store.rows(query) == pushing.heap.rows(query)
        pushing.require_device(query)


def test_the_grid_of_a_gpu_gives_the_same_totals(twins):
    """With plcuda.debug the CPU device has full blocks, and checks each access."""
    twins.store.run("SET plcuda.debug = on; SET client_min_messages = warning")
    twins.agree("SELECT count(k), sum(id::int8), avg(x), min(x), max(k) FROM t WHERE id <> 9")
    twins.agree("SELECT id + k FROM t WHERE k < 2")


def test_sums_are_exact(pushing):
    values = "9223372036854775807 - i, -2147483648, 1, NULL"
    pushing.create("t", "big int8, small int4, one real, nothing real", rows=series(5000, values))
    pushing.run("INSERT INTO t VALUES (-9223372036854775808, 0, 16777216, NULL)")
    pushing.agree(
        "SELECT sum(big), avg(big), sum(small), avg(small), sum(nothing), count(nothing), "
        "pg_typeof(sum(one)), avg(one), bool_and(big > 0), bool_or(big > 0) FROM t"
    )
    pushing.run("INSERT INTO t (one) " + series(1000, "1"))
    assert pushing.store.value("SELECT sum(one)::float8 FROM t") == 2**24 + 6000


def test_a_float_total_that_could_overflow_is_left_to_postgres(pushing):
    pushing.create("t", "id int, x float8", rows="VALUES (1, 1e308), (2, -1e308), (3, -1e308)")
    pushing.run("SELECT sum(x) FROM t WHERE id > 0")
    assert "overflow" in pushing.fail_alike("SELECT sum(x) FROM t WHERE id > 1")


def test_errors_come_only_from_rows_that_postgres_would_evaluate(twins):
    twins.agree("SELECT sum(100 / k) FROM t WHERE k <> 0")
    twins.agree("SELECT sum(100 / k) FILTER (WHERE k > 0) FROM t")
    assert twins.fail_alike("SELECT sum(100 / k) FROM t WHERE k <> 1") == "division by zero"
    # Neither the rows past a LIMIT count, nor those that a condition in PostgreSQL rejects.
    twins.run("SELECT 100 / k FROM t WHERE note <> 'row 1' LIMIT 8")
    twins.fail_alike("SELECT 100 / k FROM t WHERE note <> 'row 1' LIMIT 9")
    twins.run("SELECT 100 / k FROM t WHERE note NOT LIKE '%0'")


def test_a_part_without_columns_waits_for_a_row_that_needs_it(twins):
    query = "SELECT sum(CASE WHEN id > {} THEN 1 / (SELECT {}) END) FROM t"
    twins.agree(query.format(5000, 0))
    twins.agree(query.format(4990, 1))
    assert twins.fail_alike(query.format(4990, 0)) == "division by zero"


def test_a_part_without_columns_waits_for_local_conditions_and_limits(twins):
    failing = "(SELECT generate_series(1, 2))"
    for query in [
        f"SELECT id + {failing} FROM t WHERE note = 'none'",
        f"SELECT id FROM t WHERE note = 'none' AND id + 0 > {failing}",
        f"DELETE FROM t WHERE note = 'none' AND id + 0 > {failing}",
        f"SELECT CASE WHEN id > 500 THEN {failing} END FROM t LIMIT 500",
        f"SELECT EXISTS (SELECT FROM t WHERE id = 1 OR k = {failing})",
        "SELECT i, ARRAY(SELECT id * (10 / i) FROM t WHERE id < 9 AND note = 'row ' || i) "
        "FROM generate_series(0, 3) AS i",
    ]:
        assert pushed(twins.store, query), query
        twins.run(query)
    twins.fail_alike(f"SELECT id FROM t WHERE note = 'row 4000' AND id + 0 > {failing}")
    twins.fail_alike(f"SELECT CASE WHEN id > 500 THEN {failing} END FROM t LIMIT 501")


def test_the_device_goes_on_once_a_row_has_needed_such_a_part(twins):
    twins.agree("SELECT id + (SELECT 1) FROM t WHERE k > (SELECT 4) OR x < (SELECT 9)")
    for least in [0, 4000]:
        query = f"SELECT id FROM t WHERE note LIKE '%7' AND id + 0 > (SELECT {least})"
        twins.run(query)
        children = device_node(twins.store, query)["Plans"]
        (standby,) = (each for each in children if each["Parent Relationship"] == "Outer")
        assert standby["Actual Rows"] + standby["Rows Removed by Filter"] == 7


def test_a_hashed_subquery_keeps_one_table_through_rescans(twins):
    memory = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE n > 0 AND i % 500 = 0"
    sizes = twins.store.rows(
        f"SELECT CASE WHEN i % 500 = 0 THEN ({memory}) END FROM generate_series(1, 1000) AS i, "
        "LATERAL (SELECT count(*) AS n FROM t WHERE id < 3 AND k NOT IN "
        "(SELECT j + i FROM generate_series(1, 5) AS j)) AS counted WHERE n > 0"
    )
    halfway, end = (size for (size,) in sizes if size)
    assert end - halfway < 100_000


def test_deeply_nested_cases_are_planned(twins):
    expression = "CASE " * 60 + "(SELECT 1)" + " WHEN 1 THEN 1 END" * 60
    twins.agree(f"SELECT note FROM t WHERE id = {expression}")


def test_times_follow_the_session_zone(pushing):
    moments = "date '2024-03-29' + i / 24, timestamptz '2024-03-29Z' + i * interval '1 hour'"
    pushing.create("t", "day date, moment timestamptz", rows=series(100, moments))
    for zone in ["Europe/Berlin", "Pacific/Honolulu"]:
        pushing.run(f"SET TimeZone = '{zone}'")
        pushing.agree("SELECT count(*) FROM t WHERE moment < date '2024-03-31'")
        pushing.agree("SELECT count(*) FROM t WHERE moment < now() - interval '1 day'")
        pushing.run("SELECT count(*) FROM t WHERE moment < day")


def test_a_scan_is_repeated_with_new_parameters(twins):
    twins.run("CREATE TABLE wanted AS " + series(12))
    for query in [
        "SELECT i, (SELECT sum(x) FROM t WHERE k = i) FROM wanted",
        "SELECT i, (SELECT sum(x) FROM t WHERE k = i HAVING sum(x) > 156000) FROM wanted",
        "SELECT i, (SELECT sum(x) FROM t WHERE i > 5) FROM wanted",
        "SELECT i, note FROM wanted, LATERAL (SELECT note FROM t WHERE k = i LIMIT 2) AS first",
        "SELECT i, ARRAY(SELECT note FROM t WHERE k = i AND id::text NOT IN "
        "(SELECT (w.i + o.i)::text FROM wanted w) LIMIT 3) FROM wanted o",
    ]:
        twins.agree(query)


def test_joins_cursors_and_parallel_plans(twins):
    twins.agree(
        "SELECT a.id, b.note FROM t a LEFT JOIN t b ON a.id = b.k AND b.k = 2 WHERE a.k = 2"
    )
    twins.agree("SELECT t, tableoid = 't'::regclass FROM t WHERE k = 2")
    twins.agree("SELECT id FROM t WHERE k = 2 AND tableoid = 't'::regclass")
    twins.run("BEGIN; DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT note FROM t WHERE k = 2")
    twins.run("FETCH 3 c; DELETE FROM t WHERE k = 2; FETCH BACKWARD 2 c; COMMIT; FETCH ALL c")
    twins.run(FORCE_PARALLEL)
    twins.agree("SELECT note FROM t WHERE k = 4")


def test_changes_find_their_rows_on_the_device(twins):
    assert pushed(twins.store, "UPDATE t SET x = -x WHERE k = 2")
    twins.run("UPDATE t SET x = -x, k = k + 2 WHERE k = 2 RETURNING *")
    twins.run("DELETE FROM t WHERE k = 4 RETURNING note")
    twins.run("INSERT INTO t SELECT * FROM t WHERE k = 5")
    twins.compare()


def test_a_locked_row_that_changes_is_checked_again(twins, connect):
    db, other = twins.store, connect()
    db.run("CREATE TABLE wanted AS SELECT i AS id, 0 AS n FROM generate_series(1, 20) i")
    other.run(
        "BEGIN; UPDATE wanted SET n = 100 WHERE id = 2; UPDATE wanted SET id = 0 WHERE id = 12"
    )
    update = in_background(
        lambda: db.rows(
            "UPDATE wanted w SET n = n + s.total + t.k FROM t, (SELECT count(x) total FROM t) s "
            "WHERE t.id = w.id AND t.k = 2 RETURNING w.id, n"
        )
    )
    wait_until(lambda: other.value("SELECT pg_blocking_pids(%s)", db.pid))
    other.run("COMMIT")
    assert update.result(60) == [(2, 5102)]


def test_partitions(pushing):
    pushing.run("CREATE TABLE p (id int, k int) PARTITION BY RANGE (id)")
    pushing.create_partition("low", "p", "FOR VALUES FROM (0) TO (100)")
    pushing.create_partition("high", "p", "FOR VALUES FROM (100) TO (999)")
    pushing.run("INSERT INTO p " + series(300, "i, i % 7"))
    pushing.agree("SELECT sum(id) FROM p WHERE k = 2")
    pushing.run("SET enable_partitionwise_aggregate = on")
    pushing.agree("SELECT sum(id) FROM p WHERE k = 2")


def test_what_exceeds_a_kernel_runs_in_postgres(pushing):
    columns = [f"c{i}" for i in range(70)]
    values = ", ".join(f"i + {i}" for i in range(70))
    pushing.create("t", ", ".join(f"{each} int" for each in columns), rows=series(9, values))
    query = "SELECT * FROM t WHERE " + " AND ".join(f"{each} IS NOT NULL" for each in columns)
    assert pushing.agree(query)["Filter"].count("IS NOT NULL") == 6
    assert not pushed(pushing.store, f"SELECT {' + '.join(['c1'] * 600)} FROM t WHERE false")
    pushing.run(f"SELECT c0 FROM t WHERE {' + '.join(['c1'] * 600)} > 3000")


def test_a_small_table_is_answered_in_postgres(twins):
    db, query = twins.store, "SELECT sum(x) FROM t WHERE k = 2"
    db.run(f"SET plcuda.pushdown_min_rows = 5001; PREPARE q AS {query}")
    assert not pushed(db, "EXECUTE q")

    twins.run("INSERT INTO t VALUES (0, 2, 1)")
    db.run("EXECUTE q")
    twins.require_device("EXECUTE q")

    twins.run("DELETE FROM t WHERE id = 0")
    assert db.rows("EXECUTE q") == twins.heap.rows(query)
    assert device_node(db, "EXECUTE q")["Answered in PostgreSQL"] == "the table is small"


def test_an_empty_table(pushing):
    pushing.store.run("SET plcuda.pushdown_min_rows = 0")
    pushing.create("t", "x int")
    pushing.run("SELECT count(*), sum(x) FROM t; SELECT x + 1 FROM t WHERE x > 0")


def test_a_table_that_does_not_fit_is_answered_in_postgres(twins):
    twins.run("INSERT INTO t " + series(50_000, ROWS))
    twins.store.run("SET plcuda.gstore_memory_limit = '1MB'")
    for query in ["SELECT sum(x) FROM t WHERE k = 2", "SELECT note FROM t WHERE k = 2"]:
        twins.run(query)
        node = device_node(twins.store, query)
        assert needed_postgres(node) and "does not fit" in node["Answered in PostgreSQL"]


def test_a_missing_compiler_costs_a_warning(twins):
    db = twins.store.use_device("gpu")
    db.run("SET plcuda.cuda_home = '/nonexistent'")
    assert db.value("SELECT sum(id) FROM t WHERE id < 4") == 6
    (warning,) = db.notices
    assert warning.startswith('query on table "t" runs without the device')
