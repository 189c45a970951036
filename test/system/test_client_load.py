"""plcuda.load, checked by reading the rows back with SQL."""

import datetime as dt
import tracemalloc
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import psycopg
import pytest
from psycopg.rows import dict_row
from stores import create_store

import plcuda

NOON = dt.datetime(2024, 2, 29, 12, 0, 0, 7)
NOON_UTC = NOON.replace(tzinfo=dt.UTC)
TOKYO = dt.timezone(dt.timedelta(hours=9))


@pytest.fixture
def pa():
    return pytest.importorskip("pyarrow")


def types(db, table="t"):
    query = """SELECT format_type(atttypid, atttypmod) FROM pg_attribute
               WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
    return [name.replace(" without time zone", "") for (name,) in db.rows(query, table)]


def loaded(db, column):
    """The type and the values of the store's column x, once `column` has been loaded."""
    assert plcuda.load(db.connection, "t", {"x": column}) == len(column)
    return types(db)[0], [x for (x,) in db.rows("SELECT x FROM t")]


def masked(values, mask):
    return np.ma.array(values, mask=mask)


@pytest.mark.parametrize(
    ("column", "made", "values"),
    [
        (np.array([True, False]), "boolean", [True, False]),
        (np.array([-128, 127], "i1"), "smallint", [-128, 127]),
        (np.array([65535], "u2"), "integer", [65535]),
        (np.array([-(2**31), 5], ">i4"), "integer", [-(2**31), 5]),
        (np.array([2**63 - 1], "u8"), "bigint", [2**63 - 1]),
        (np.array([0.5, -np.inf], "f2"), "real", [0.5, -np.inf]),
        (np.arange(6.0)[::-3], "double precision", [5, 2]),
        (np.arange(4, dtype="f4").reshape(2, 2).T, "real[]", [[0, 2], [1, 3]]),
        (np.arange(4).reshape(1, 2, 2), "bigint[]", [[[0, 1], [2, 3]]]),
        (np.zeros((2, 0), "i2"), "smallint[]", [[], []]),
        (np.eye(2, 9, dtype=bool), "bit(9)", ["100000000", "010000000"]),
        (np.array(["", "é\t\\N"]), "text", ["", "é\t\\N"]),
        (np.array([["a", "bc"]]), "text[]", [["a", "bc"]]),
        ([b"\0", None, b""], "bytea", [b"\0", None, b""]),
        (np.array(["1969-07-20", "NaT"], "M8[D]"), "date", [dt.date(1969, 7, 20), None]),
        (np.array([NOON], "M8[ns]"), "timestamp", [NOON]),
        ([NOON_UTC.astimezone(TOKYO)], "timestamp with time zone", [NOON_UTC]),
        (np.array([-90_000], "m8[s]"), "interval", [dt.timedelta(hours=-25)]),
        ([dt.timedelta(1, 2, 3), None], "interval", [dt.timedelta(1, 2, 3), None]),
        ([2**62 + 1, None], "bigint", [2**62 + 1, None]),
        ([pd.NA, 1], "bigint", [None, 1]),
        ([pd.NaT, np.datetime64("NaT"), np.datetime64(NOON)], "timestamp", [None, None, NOON]),
        ([1, 0.5], "double precision", [1, 0.5]),
        ([Decimal("1.10"), None], "numeric", [Decimal("1.10"), None]),
        ([uuid.UUID(int=5)], "uuid", [uuid.UUID(int=5)]),
        ([dt.time(1, 2)], "time", [dt.time(1, 2)]),
        ([{"a": [1]}], "jsonb", [{"a": [1]}]),
        ([[1, 2], None, [], [None, 3]], "bigint[]", [[1, 2], None, [], [None, 3]]),
        ([np.ones(2, "f4"), None, np.zeros(2, "f4")], "real[]", [[1, 1], None, [0, 0]]),
        (masked([1.5, np.nan], [0, 1]), "double precision", [1.5, None]),
        (masked([[1, 2], [3, 4]], [[1, 1], [0, 0]]), "bigint[]", [None, [3, 4]]),
        (masked([[1, 2], [3, 4]], [[1, 1], [0, 1]]), "bigint[]", [None, [3, None]]),
        (np.zeros((0, 3), "f4"), "real[]", []),
        (pd.Series([1.5, np.nan]), "double precision", [1.5, None]),
        (pd.array([2**62 + 1, None], "Int64"), "bigint", [2**62 + 1, None]),
        (pd.Series([None, True], dtype="boolean"), "boolean", [None, True]),
        (pd.Series([None], dtype="string"), "text", [None]),
        (pd.Series(["a", np.nan]), "text", ["a", None]),
        (pd.Categorical(["b", None, "a"]), "text", ["b", None, "a"]),
        (pd.Categorical.from_codes([0, -1], [2**62 + 1]), "bigint", [2**62 + 1, None]),
        (
            pd.Series([NOON_UTC, None]).dt.tz_convert(TOKYO),
            "timestamp with time zone",
            [NOON_UTC, None],
        ),
    ],
)
def test_a_new_column_gets_a_type_that_holds_its_values(db, column, made, values):
    assert loaded(db, column) == (made, values)


def test_arrow_columns(db, pa):
    cases = [
        ([2**62 + 1, None], pa.int64(), "bigint"),
        ([None, True], pa.bool_(), "boolean"),
        (["é", None], pa.large_string(), "text"),
        (["a", None], pa.dictionary(pa.int8(), pa.string()), "text"),
        ([b"ab", None], pa.binary(2), "bytea"),
        ([None, NOON.date()], pa.date32(), "date"),
        ([NOON, None], pa.timestamp("ns"), "timestamp"),
        ([NOON_UTC, None], pa.timestamp("us", "+09:00"), "timestamp with time zone"),
        ([dt.time(1), None], pa.time64("ns"), "time"),
        ([dt.timedelta(3), None], pa.duration("ms"), "interval"),
        ([Decimal("1.25"), None], pa.decimal128(5, 2), "numeric"),
        ([None, [1, 2]], pa.list_(pa.float32(), 2), "real[]"),
        ([[1], [2, None, 3]], pa.list_(pa.int32()), "integer[]"),
        ([[[1], [2]], [[3], [4]]], pa.list_(pa.list_(pa.int16())), "smallint[]"),
        ([["a"], []], pa.list_(pa.string()), "text[]"),
        ([{"a": 1}, None], pa.struct([("a", pa.int8())]), "jsonb"),
    ]
    columns = [pa.chunked_array([pa.array(values * 2, kind)] * 2) for values, kind, _ in cases]
    table = pa.table(columns, [f"c{i}" for i in range(len(cases))]).slice(2)
    assert plcuda.load(db.connection, "t", table) == 6
    assert types(db) == [made for _, _, made in cases]
    assert db.rows("TABLE t") == list(zip(*[values * 3 for values, _, _ in cases], strict=True))


def test_arrow_tensors_bits_and_frames(db, pa):
    cube = np.arange(8, dtype="f4").reshape(2, 2, 2)
    bits = pa.array([[True, False], [False, False]], pa.list_(pa.bool_(), 2))
    batch = pa.record_batch([pa.FixedShapeTensorArray.from_numpy_ndarray(cube), bits], ["v", "b"])
    plcuda.load(db.connection, "t", batch)
    assert db.rows("TABLE t") == list(zip(cube.tolist(), ["10", "00"], strict=True))
    backed = pd.Series([1, None], dtype=pd.ArrowDtype(pa.int32()))
    plcuda.load(db.connection, "u", backed.to_frame("x"))
    assert (types(db, "u"), db.rows("TABLE u")) == (["integer"], [(1,), (None,)])


def test_a_frame_brings_its_named_index(db):
    frame = pd.DataFrame({"id": [7, 8], 0: ["a", "b"]})
    plcuda.load(db.connection, "t", frame.set_index("id"))
    plcuda.load(db.connection, "t", frame.iloc[1:, ::-1])
    assert db.rows('SELECT id, "0" FROM t') == [(7, "a"), (8, "b"), (8, "b")]


def test_an_index_may_share_a_name_only_with_an_equal_column(db):
    frame = pd.DataFrame({"x": [1, 2]}).set_index("x", drop=False)
    assert plcuda.load(db.connection, "t", frame) == 2
    with pytest.raises(ValueError, match="differ"):
        plcuda.load(db.connection, "t", frame.assign(x=[1, 3]))


def test_a_float32_keeps_its_own_digits_and_a_datetime_its_date(db):
    create_store(db, "t", "x numeric, at timetz")
    assert loaded(db, np.float32([0.1])) == ("numeric", [Decimal("0.1")])
    with pytest.raises(TypeError):
        plcuda.load(db.connection, "t", {"at": [NOON_UTC]})


def test_a_structured_array(db):
    plcuda.load(db.connection, "t", np.array([(1, (2, 3))], [("id", "i2"), ("v", "f4", 2)]))
    assert (types(db), db.rows("TABLE t")) == (["smallint", "real[]"], [(1, [2, 3])])


def test_many_batches_of_every_form_with_nulls(db):
    count = 50_000
    ids = np.arange(count)
    texts = [None if i % 5 == 0 else "é" * (i % 9) for i in range(count)]
    matrix = masked(np.add.outer(ids, [0, 1]), np.add.outer(ids % 7 == 0, [False, False]))
    data = {"s": texts, "id": ids, "x": masked(ids / 2, ids % 3 == 0), "v": matrix, "s2": texts}
    plcuda.load(db.connection, "t", data)
    right = """SELECT count(DISTINCT id) FROM t WHERE (s, s2, x, v) IS NOT DISTINCT FROM
               (CASE WHEN id % 5 > 0 THEN repeat('é', id::int % 9) END, s,
                CASE WHEN id % 3 > 0 THEN id / 2.0 END,
                CASE WHEN id % 7 > 0 THEN ARRAY[id, id + 1] END)"""
    assert db.value(right) == count


@pytest.mark.parametrize(
    ("declared", "column", "shown"),
    [
        ("smallint", np.array([3.0, -4.0]), ["3", "-4"]),
        ("int", pd.Series([1, None]), ["1", None]),
        ("real", np.array([0.1, np.nan]), ["0.1", "NaN"]),
        ("float8", np.array([2**53]), ["9.007199254740992e+15"]),
        ("numeric", np.array([0.1]), ["0.1"]),
        ("numeric", [2**70], [str(2**70)]),
        ("float8[]", np.array([[1, 2]]), ["{1,2}"]),
        ("bool[]", np.array([[True, False]]), ["{t,f}"]),
        ("date[]", [[NOON.date(), None]], ["{2024-02-29,NULL}"]),
        ("bit(12)", np.array([[0xA5, 0x30]], "u1"), ["101001010011"]),
        ("bit(3)", np.array([[1, 0, 1]], "u1"), ["101"]),
        ("varbit", np.array([[0x81]], "u1"), ["10000001"]),
        ("varbit", ["1", "", None, "010"], ["1", "", None, "010"]),
        ("varchar(2)", ["ab"], ["ab"]),
        ("uuid", ["0" * 32], [str(uuid.UUID(int=0))]),
        ("mood", ["sad"], ["sad"]),
        ("mood[]", [["sad"]], ["{sad}"]),
        ("positive", np.array([4]), ["4"]),
        ("positive[]", np.array([[4]]), ["{4}"]),
        ("pair", np.array([[True, False]]), ["10"]),
        ("json", ['{"a":  1}', [1]], ['{"a":  1}', "[1]"]),
        ("date", np.array(["2024-01-02T00"], "M8[ns]"), ["2024-01-02"]),
        ("timestamptz", np.array(["2024-01-02"], "M8[D]"), ["2024-01-02 09:00:00+09"]),
        ("interval", np.array([14], "m8[M]"), ["1 year 2 mons"]),
        pytest.param("vector(2)", np.array([[1, 0.5]]), ["[1,0.5]"], marks=pytest.mark.pgvector),
    ],
)
def test_appending_converts_to_the_column(db, declared, column, shown):
    db.run("BEGIN; SET LOCAL TIME ZONE 9; CREATE TYPE mood AS ENUM ('sad')")
    db.run("CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE DOMAIN pair AS bit(2)")
    if "vector" in declared:
        db.run("CREATE EXTENSION IF NOT EXISTS vector")
    create_store(db, "t", f"other int DEFAULT 9, x {declared}")
    plcuda.load(db.connection, "t", {"x": column})
    assert db.rows("SELECT other, x::text FROM t") == [(9, each) for each in shown]


@pytest.mark.parametrize(
    ("declared", "column", "message"),
    [
        ("smallint", np.array([1, 40_000]), "40000 cannot be held"),
        ("bigint", np.array([2**63], "u8"), "9223372036854775808 cannot be held"),
        ("bigint", np.array([2.0**63]), "cannot be held"),
        ("bigint", [2**64], "out of range"),
        ("int", np.array([1.5]), "1.5 cannot be held"),
        ("int", np.array([np.nan]), "nan cannot be held"),
        ("bool", np.array([2]), "2 cannot be held"),
        ("real", np.array([2**24 + 1]), "16777217 cannot be held"),
        ("float8", [2**53 + 1, 0.5], "9007199254740993 cannot be held"),
        ("real", np.array([1e300]), "out of range"),
        ("real", np.array([1j]), "expected numbers, not complex128"),
        ("int", [1, "2"], "expected numbers, not str"),
        ("int", np.ones((1, 2)), "one value for each row"),
        ("real[]", np.ones(2), "expected a 2-D array"),
        ("real[]", [[[1], [2, 3]]], "expected numbers, not list"),
        ("real[]", ["{1}"], "a list or an array in each row"),
        ("text", np.array([1]), "expected strings, not int"),
        ("bit(12)", np.array([[0, 1]], "u1"), "has over 12 bits"),
        ("bit(12)", np.ones((1, 8), bool), "12 booleans or of 2 packed uint8"),
        ("varbit", ["12"], "not a string of bits"),
        ("timestamp", np.array([1], "M8[ns]"), "whole microseconds"),
        ("timestamp", [pd.Timestamp(1)], "whole microseconds"),
        ("timestamp", np.array([2**62], "M8[s]"), "whole microseconds"),
        ("timestamp", [NOON_UTC], "time zone"),
        ("date", [NOON], "whole days"),
        ("date", np.array([2**40], "M8[D]"), "out of range"),
        ("date", np.array([1]), "expected dates"),
        ("timestamp", [NOON, np.datetime64(1, "ns")], "whole microseconds"),
        ("interval", [dt.timedelta.max], "out of range"),
        ("interval", np.array([5], "m8"), "has no unit"),
        ("time", [NOON], "expected times"),
        ("uuid", [5], "cannot convert values of int"),
        ("point", [(1, 2)], "no binary form"),
    ],
)
def test_a_value_that_would_change_is_refused(db, declared, column, message):
    create_store(db, "t", f"x {declared}")
    with pytest.raises((TypeError, ValueError), match=f"column 'x' of type .*{message}"):
        plcuda.load(db.connection, "t", {"x": column})
    assert db.rows("TABLE t") == []


@pytest.mark.parametrize(
    ("table", "data", "message"),
    [
        ("t", np.ones(3), "must be a dict of arrays"),
        ("t", {}, "no columns"),
        ("t", {"a": [1], "b": [1, 2]}, "differ in length"),
        ("t", {"a": 1}, "a value for each row"),
        ("t", {1: [1]}, "must be a str"),
        ("t", {"a": [None]}, "no value to show its type"),
        ("t", {"a": [1, "x"]}, "mixes values of types bigint, text"),
        ("t", {"a": np.array([1j])}, "no type for complex128"),
        ("t", pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than once"),
        ("t", pd.DataFrame({"a": [1]}, [NOON]), "give it a name"),
        ("t", {"é" * 32: [1]}, "1 to 63 bytes"),
        ("t\0x", {"a": [1]}, "without NUL"),
        ("heap", {"a": [1]}, "not a store"),
        ("store", {"A": [1]}, "no column 'A'"),
    ],
)
def test_bad_input(db, table, data, message):
    db.run("CREATE TABLE heap (a int)")
    create_store(db, "store", "a int")
    with pytest.raises((TypeError, ValueError), match=message):
        plcuda.load(db.connection, table, data)
    assert db.value("SELECT to_regclass('t')") is None


@pytest.mark.filterwarnings("ignore::plcuda.HostFallbackWarning")
@pytest.mark.parametrize("name", ['a"; DROP TABLE x; --', "a.B", "%s {0} 100%", "select", "é'\\,"])
def test_odd_names_stay_names(device, name):
    conn, schema = device.connection, f"{device.schema} {name}"
    conn.execute(psycopg.sql.SQL("CREATE SCHEMA {}").format(psycopg.sql.Identifier(schema + "!")))
    device.run("BEGIN")
    for count, where in enumerate([None, schema + "!"], 1):
        for _ in range(count):
            plcuda.load(conn, name, {name: [1], "NULL": [2], name + "2": ["x"]}, schema=where)
        with plcuda.open(conn, name, schema=where) as t:
            assert (list(t), t[name].shape) == ([name, "NULL", name + "2"], (count,))
    device.run("ROLLBACK; DROP SCHEMA " + psycopg.sql.Identifier(schema + "!").as_string(conn))


@pytest.mark.parametrize("autocommit", [True, False])
@pytest.mark.parametrize(("last", "error"), [(2**70, ValueError), ("\0", psycopg.DataError)])
def test_a_failed_load_leaves_nothing(db, autocommit, last, error):
    db.connection.autocommit = autocommit
    good = type(last)(1)
    plcuda.load(db.connection, "old", {"x": [good]})
    for table in ["old", "new"]:
        with pytest.raises(error):
            plcuda.load(db.connection, table, {"x": [good] * 70_000 + [last]})
    assert db.rows("SELECT x, to_regclass('new') FROM old") == [(good, None)]


def test_a_load_is_part_of_the_transaction(db, connect):
    other = connect()
    create_store(db, "t", "x int")
    db.connection.autocommit = False
    for end, rows in [(db.connection.rollback, []), (db.connection.commit, [(1,)])]:
        plcuda.load(db.connection, "t", {"x": [1]})
        assert other.rows("TABLE t") == []
        end()
        assert other.rows("TABLE t") == rows


@pytest.mark.filterwarnings("ignore::plcuda.HostFallbackWarning")
def test_the_connection_may_have_its_own_rows_cursors_and_encoding(db, connect):
    db.run("SET client_encoding = latin1")
    db.connection.row_factory, db.connection.cursor_factory = dict_row, psycopg.ClientCursor
    plcuda.load(db.connection, "t", {"é": ["ü"]})
    assert connect().rows('SELECT "é" FROM t') == [("ü",)]
    assert plcuda.open(db.connection, "t")["é"].tolist() == ["ü"]
    with pytest.raises(TypeError, match=r"must be a psycopg\.Connection"):
        plcuda.load("dbname=x", "t", {"x": [1]})


def test_memory_is_bounded_and_libpq_holds_nothing_back(db, monkeypatch):
    unsent, copy_rows = [], plcuda._load.copy_rows

    def watching(*arguments):
        unsent.append(db.connection.pgconn.flush())
        return copy_rows(*arguments)

    monkeypatch.setattr(plcuda._load, "copy_rows", watching)
    tracemalloc.start()
    plcuda.load(db.connection, "t", {"v": np.broadcast_to(1.0, (10_000, 400))})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6 and set(unsent) == {0}


def test_only_a_long_load_shows_progress(db, capsys, monkeypatch):
    monkeypatch.setattr(plcuda._load, "PROGRESS_DELAY_SECONDS", 1e6)
    plcuda.load(db.connection, "t", {"x": [1]})
    monkeypatch.setattr(plcuda._load, "PROGRESS_DELAY_SECONDS", 0)
    plcuda.load(db.connection, "t", {"x": [1]}, progress=False)
    assert capsys.readouterr().err == ""
    plcuda.load(db.connection, "t", {"x": np.arange(2000)})
    assert "t: 100%" in capsys.readouterr().err
