"""plcuda.gstore_where(), and the mask that a function gets from it."""

from datetime import date

import pytest
from pushed_queries import define_row
from stores import create_role, create_store, series

# The sum of the ids that the mask accepts, their number, and that of all rows.
CODE = """
const auto ids = store.column<int32_t>("id");
total = plcuda::reduce(ids.size(), int64_t{0}, [=] __device__ (size_t row) {
  return filter[row] ? ids[row] : 0;
});
accepted = filter.count();
size = filter.size();
"""
SIGNATURE = (
    "masked(store reggstore, filter plcuda.row_filter, "
    "OUT total int8, OUT accepted int8, OUT size int8)"
)


def create_trips(db):
    rows = series(5001, "i, nullif(i % 10, 3), date '2024-01-01' + i % 30, 'row ' || i")
    create_store(db, "t", "id int, tenant int, day date, note text", rows=rows)
    return db


@pytest.fixture
def trips(device):
    device.define(SIGNATURE, CODE)
    return create_trips(device)


def masked(db, *arguments):
    places = ", ".join(["%s"] * len(arguments))
    (row,) = db.rows(f"SELECT * FROM masked('t', plcuda.gstore_where('t', {places}))", *arguments)
    return row


def expected(db, condition):
    return db.rows(
        f"SELECT coalesce(sum(id) FILTER (WHERE {condition}), 0), "
        f"count(*) FILTER (WHERE {condition}), count(*) FROM t"
    )[0]


def test_a_mask_has_the_rows_that_where_would_give(trips):
    condition = "tenant = $1 AND day > $2"
    for tenant, day in [(4, date(2024, 1, 9)), (5, date.min), (99, date.max)]:
        assert masked(trips, condition, tenant, day) == expected(
            trips, f"tenant = {tenant} AND day > '{day}'"
        )
    assert masked(trips, "tenant = ANY ($1)", [1, 2]) == expected(trips, "tenant IN (1, 2)")
    query = "SELECT * FROM masked('t', plcuda.gstore_where('t', 'tenant = $1', NULL))"
    assert trips.rows(query) == [(0, 0, 5001)]
    assert trips.value("SELECT (masked('t', NULL)).total") == 5001 * 5002 // 2


def test_a_mask_is_of_the_version_that_the_call_sees(trips):
    define_row(trips, "is_odd(x int) RETURNS bool IMMUTABLE STRICT", "return x % 2 != 0;")
    for change in ["DELETE FROM t WHERE id < 78", "INSERT INTO t VALUES (1, 1)", "DELETE FROM t"]:
        trips.run(change)
        assert masked(trips, "is_odd(t.tenant)") == expected(trips, "tenant & 1 = 1")


def test_a_submitted_call_takes_a_filter(trips):
    call = trips.value(
        "SELECT plcuda.submit('masked', 't'::reggstore, plcuda.gstore_where('t', 'id < $1', 4))"
    )
    trips.run("CREATE TYPE answer AS (total int8, accepted int8, size int8)")
    assert trips.rows("SELECT * FROM plcuda.result(%s, NULL::answer)", call) == [(6, 3, 5001)]


def test_a_row_that_fails_gives_postgres_own_error(trips):
    query = "SELECT (masked('t', plcuda.gstore_where('t', '100 / (id - $1) > 0', %s))).accepted"
    assert trips.error(query, 4097).sqlstate == "22012"
    assert trips.value(query, -1) == 99


def test_a_filter_belongs_to_one_store_as_it_was(trips):
    create_store(trips, "other", "id int")
    error = trips.error("SELECT masked('other', plcuda.gstore_where('t', 'id > 1'))")
    assert "which this call does not take" in str(error)
    trips.run("CREATE TABLE kept AS SELECT plcuda.gstore_where('t', 'tenant > 1') AS filter")
    trips.run("ALTER FOREIGN TABLE t DROP tenant")
    assert "has been altered" in str(trips.error("SELECT masked('t', filter) FROM kept"))


@pytest.mark.parametrize(
    ("condition", "sqlstate"),
    [
        ("", "42601"),
        ("id >", "42601"),
        ("true; DROP TABLE t", "42601"),
        ("true FROM t", "42601"),
        ("true, false", "42601"),
        ("true UNION SELECT false", "42601"),
        ("id", "42804"),
        ("missing > 1", "42703"),
        ("id > $2", "42P02"),
        ("sum(id) > 1", "42803"),
        ("id IN (SELECT 1)", "0A000"),
        ("note = 'a'", "0A000"),
        ("id > random()", "0A000"),
        ("id > 1 / 0", "22012"),
        (None, "22004"),
    ],
)
def test_a_bad_condition_is_refused(db, condition, sqlstate):
    create_trips(db)
    assert db.error("SELECT plcuda.gstore_where('t', %s, 1)", condition).sqlstate == sqlstate


def test_a_parameter_is_never_read_as_sql_and_a_filter_cannot_be_forged(db):
    create_trips(db)
    assert db.error("SELECT plcuda.gstore_where('t', 'id = $1', '1 OR true')").sqlstate == "22P02"
    text = db.value("SELECT plcuda.gstore_where('t', 'id = length($1)', '1 OR true')::text")
    assert text == "t WHERE (id = 9)"
    assert db.error("SELECT %s::plcuda.row_filter", text).sqlstate == "0A000"


def test_a_condition_needs_the_privileges_of_a_query(db):
    guest = create_role(create_trips(db), "guest")
    query = "SELECT plcuda.gstore_where('t', %s) IS NOT NULL"
    db.run(f"SET ROLE {guest}")
    assert db.error(query, "true").sqlstate == "42501"
    db.run(f"RESET ROLE; GRANT SELECT (id) ON t TO {guest}; SET ROLE {guest}")
    assert db.value(query, "id > 1")
    assert db.error(query, "tenant > 1").sqlstate == "42501"
    assert db.error(query, "id > length(pg_read_file('PG_VERSION'))").sqlstate == "42501"
