"""How arguments reach a function and results come back."""

import hashlib

import numpy as np
import pytest

# Types that pass the same way share one build.
ROUND_TRIPS = {
    "bool": ["true", "false"],
    '"char"': ["x", "\\351"],
    "smallint": ["-32768", "32767"],
    "int": ["-2147483648", "7"],
    "date": ["2026-01-31", "4713-01-01 BC", "infinity"],
    "oid": ["4294967295"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "timestamptz": ["2001-02-03 04:05:06.789+00", "-infinity"],
    "time": ["24:00:00"],
    "real": ["-0", "NaN", "1.5e-40", "Infinity"],
    "float8": ["-0", "NaN", "1.7976931348623157e308"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "interval": ["1 year -2 days 00:00:03"],
    "timetz": ["01:02:03-15:59"],
    "name": ["näme"],
    "macaddr": ["08:00:2b:01:02:03"],
    "tid": ["(1,2)"],
    "text": ["", "naïve 日本語"],
    "bytea": ["\\x00ff"],
    "numeric": ["0", "-12345.6789", "1e-300", "1e300", "NaN", "-Infinity"],
    "varbit": ["", "10110", "101100111"],
    "inet": ["10.1.2.3/8", "::1"],
    "cidr": ["10.0.0.0/9"],
    "json": ['{"a": [1, null]}'],
    "jsonb": ['{"a": [1.5, null, {"bb": "c"}], "": true}', '"x"', "[]", str(list(range(100)))],
    "real[]": ["{}", "{1,2,3}", "{{1,NULL},{3,4}}", "[-2:-1]={1,2}"],
    "text[]": ['{a,NULL,"",bcdef}'],
    "bool[]": ["{t,f,NULL}"],
    "numeric[]": ["{1.5,NULL,NaN}"],
    "macaddr[]": ["{08:00:2b:01:02:03,08:00:2b:01:02:04}"],
    "timetz[]": ["{01:02:03+01,04:05:06+02}"],
}
IDENTITY = "if (!PLCUDA_ARG_ISNULL(0)) return arg1;"


@pytest.mark.parametrize("type_name", ROUND_TRIPS)
def test_round_trip(db, type_name):
    db.define(f"same({type_name}) RETURNS {type_name}", IDENTITY)
    for literal in [*ROUND_TRIPS[type_name], None]:
        ((ours, expected),) = db.rows(
            f"SELECT same(v)::text, v::text FROM CAST(%s::text AS {type_name}) AS v", literal
        )
        assert ours == expected


def test_c_types_and_nulls(db):
    db.define(
        'f(bool, "char", int2, int4, date, int8, real, float8, uuid, text, int[]) RETURNS text',
        """
        static_assert(is<decltype(arg1), cl_bool> && is<decltype(arg2), cl_char> &&
                      is<decltype(arg3), short> && is<decltype(arg4), int> &&
                      is<decltype(arg5), int> && is<decltype(arg6), cl_long> &&
                      is<decltype(arg7), float> && is<decltype(arg8), double> &&
                      is<decltype(arg9), void*> && is<decltype(arg10), varlena*>);
        const Datum datum = arg4;
        char* out = (char*)malloc(200);
        int n = sprintf(VARDATA(out), "%d %d %d %ld %d %lld %g %g %d %d %d ", arg1, arg2, arg3,
                        (long)datum, arg5, arg6, arg7, arg8, arg9 ? *(cl_uchar*)arg9 : -1,
                        arg10 ? (int)VARSIZE(arg10) : -1,
                        arg11 ? (int)((Datum)ARR_DATA_PTR(arg11) % 256) : -1);
        for (int i = 0; i < 11; i++) VARDATA(out)[n++] = PLCUDA_ARG_ISNULL(i) ? 'N' : '.';
        SET_VARSIZE(out, VARHDRSZ + n);
        return out;
        """,
        """#include <type_traits>
           template <class A, class B> constexpr bool is = std::is_same_v<A, B>;""",
    )
    values = (
        "true, 'A', -3::int2, -4, '1999-12-27', -6, 7.5, -8.25, repeat('09', 16)::uuid, 'ab', '{1}'"
    )
    assert db.value(f"SELECT f({values})") == "1 65 -3 -4 -5 -6 7.5 -8.25 9 6 0 ..........."
    nulls = ", ".join(["NULL"] * 11)
    assert db.value(f"SELECT f({nulls})") == "0 0 0 0 0 0 0 0 -1 -1 -1 NNNNNNNNNNN"


def test_a_hundred_arguments(db):
    terms = " + ".join(f"{i} * arg{i}" for i in range(1, 101))
    db.define(f"f({', '.join(['int'] * 100)}) RETURNS int", f"return {terms};")
    arguments = ", ".join(map(str, range(1, 101)))
    assert db.value(f"SELECT f({arguments})") == sum(i * i for i in range(1, 101))


def test_any_nonzero_value_is_true(db):
    db.define("f(int) RETURNS bool", "return arg1;")
    assert db.rows("SELECT f(256) = true, f(-1)::int, f(0)") == [(True, 1, False)]


def test_stored_values_arrive_detoasted(db):
    db.define("same(text) RETURNS text", IDENTITY)
    db.run(
        "CREATE TABLE t (v text); INSERT INTO t VALUES ('short'), (repeat('compressed', 9999)), "
        "((SELECT string_agg(md5(i::text), '') FROM generate_series(1, 9999) i))"
    )
    assert db.rows("SELECT same(v) = v FROM t") == [(True,)] * 3


@pytest.mark.parametrize("order", ["row", "column"])
def test_an_array_that_once_held_nulls_fits_the_overlays(db, order):
    db.define(
        "second(int[]) RETURNS int",
        "assert(VALIDATE_ARRAY_MATRIX_STRICT(arg1)); return ((MatrixTypeInt*)arg1)->values[1];",
        directives=f"#plcuda_matrix_order {order}",
    )
    db.run("CREATE TABLE t AS SELECT '{{1,NULL},{3,4}}'::int[] AS m; UPDATE t SET m[1][2] = 2")
    assert db.value("SELECT second(m) FROM t") == {"row": 2, "column": 3}[order]


def test_zeros_follow_an_argument(db):
    db.define("number(text) RETURNS int", "return atoi(VARDATA(arg1));")
    assert db.rows("SELECT number('123456'), number('7')") == [(123456, 7)]


def test_plpgsql_variables_before_and_after_a_change(db):
    db.define("same(int[]) RETURNS int[]", IDENTITY)
    db.run(
        """DO $$ DECLARE a int[] := '{1,2}'; BEGIN
             ASSERT same(a) = '{1,2}'; a[3] := 3; ASSERT same(a) = '{1,2,3}';
           END $$"""
    )


def test_large_values_keep_every_byte(db):
    db.define("same(bytea) RETURNS bytea", IDENTITY)
    for size in [(4 << 20) - 5, (4 << 20) + 1, (40 << 20) + 12345]:
        data = np.random.default_rng(size).bytes(size)
        assert db.value("SELECT md5(same(%b))", data) == hashlib.md5(data).hexdigest()


def test_the_largest_value(db):
    db.define("same(text) RETURNS text", IDENTITY)
    length = (1 << 30) - 1 - 4
    query = f"SELECT same(v) = v FROM (SELECT repeat('xyz', {length // 3}) || 'zz' AS v OFFSET 0) t"
    assert length // 3 * 3 + 2 == length
    assert db.value(query) is True


@pytest.mark.parametrize("type_name", ["bool", "int2", "int4", "int8", "real", "float8"])
def test_column_order_transposes_values_and_not_subscripts(db, type_name):
    order = "#plcuda_matrix_order column"
    flatten = """
        const int count = ARRAY_MATRIX_HEIGHT(arg1) * ARRAY_MATRIX_WIDTH(arg1);
        const size_t size = (ARR_SIZE(arg1) - (ARR_DATA_PTR(arg1) - (char*)arg1)) / count;
        if (arg2) return arg1;
        VectorType* out = (VectorType*)malloc(ARRAY_VECTOR_RAWSIZE(size, count));
        INIT_ARRAY_VECTOR(out, ARR_ELEMTYPE(arg1), size, count);
        memcpy(out->values, ARR_DATA_PTR(arg1), size * count);
        return out;
        """
    db.define(f"f({type_name}[], same bool) RETURNS {type_name}[]", flatten, directives=order)
    matrix = np.random.default_rng(0).integers(0, 2 if type_name == "bool" else 99, (37, 70))
    call = f"SELECT f(%s::int[]::{type_name}[], %s)::int[]"
    assert db.value(call, matrix.tolist(), False) == matrix.flatten("F").tolist()
    assert db.value(call, matrix.tolist(), True) == matrix.tolist()
    assert db.value(call, [1, 0, 1], False) == [1, 0, 1]
    assert db.error(call, [[1, None]], True).sqlstate == "22004"
