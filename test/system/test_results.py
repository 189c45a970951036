"""A malformed result is an error, and never reaches the rest of the server."""

import struct

import numpy as np
import psycopg
import pytest

INT4, FLOAT4, TEXT = 23, 700, 25


@pytest.fixture
def forge(db):
    """Has a function return these bytes as a value of that type, and gives its text."""

    def call(type_name, data, fixed=False):
        code = "return arg2 ? (void*)VARDATA(arg1) : arg1;"
        name = "forge_" + type_name.replace("[]", "s")
        if not db.value("SELECT to_regproc(%s) IS NOT NULL", name):
            db.define(f"{name}(bytea, bool) RETURNS {type_name}", code)
        return db.value(f"SELECT {name}(%b, %s)::text", data, fixed)

    return call


def ints(*values):
    return struct.pack(f"<{len(values)}i", *values)


def element(text):
    return ints((len(text) + 4) << 2) + text


@pytest.mark.parametrize(
    "type_name, data, words",
    [
        ("text", b"\xff", "invalid byte sequence"),
        ("text", b"a\0b", "invalid byte sequence"),
        ("varchar", b"\xc3", "invalid byte sequence"),
        ("json", b"{", "invalid input syntax for type json"),
        ("jsonb", ints(0x40000005), "invalid jsonb"),
        ("jsonb", ints(0x40000001, 500), "invalid jsonb"),
        ("numeric", b"", "invalid numeric"),
        ("numeric", struct.pack("<HH", 0x8000, 10000), "invalid numeric"),
        ("varbit", ints(900) + b"x", "number of bits"),
        ("inet", b"\x02\x21abcd", "invalid inet"),
        ("cidr", b"\x02\x08abcd", "right of its mask"),
        ("int[]", b"", "no room for a header"),
        ("int[]", ints(7, 0, INT4), "7 dimensions"),
        ("int[]", ints(-1, 0, INT4), "-1 dimensions"),
        ("int[]", ints(2, 0, INT4, 1, 1), "no room for 2 dimensions"),
        ("int[]", ints(1, 0, INT4, -1, 1), "length -1"),
        ("int[]", ints(1, 0, INT4, 3, 1, 7, 8), "too short for 3 elements"),
        ("int[]", ints(2, 0, INT4, 1 << 16, 1 << 16, 1, 1), "more than"),
        ("int[]", ints(1, 0, INT4, 1, 2**31 - 1, 7), "lower bound"),
        ("int[]", ints(1, 4000, INT4, 1, 1, 1, 0, 7), "dataoffset"),
        ("int[]", ints(1, 0, FLOAT4, 1, 1, 7), "is real .* should be integer"),
        ("int[]", ints(1, 0, 999999, 1, 1, 7), "wrong type"),
        ("text[]", ints(1, 0, TEXT, 1, 1, 4000 << 2), "too short"),
        ("text[]", ints(1, 0, TEXT, 1, 1, 0x1201), "invalid length header"),
        ("text[]", ints(1, 0, TEXT, 1, 1) + element(b"\xff"), "invalid byte sequence"),
        ("date[]", ints(1, 0, 1082, 1, 1, 2**31 - 2), "invalid date"),
    ],
)
def test_malformed_values(forge, type_name, data, words):
    with pytest.raises(psycopg.Error, match=f"(?s){words}"):
        forge(type_name, data)


def test_malformed_fixed_length_values(forge):
    with pytest.raises(psycopg.Error, match="terminating zero"):
        forge("name", b"x" * 64, fixed=True)
    with pytest.raises(psycopg.Error, match="out of range"):
        forge("timetz", struct.pack("<qi", 0, 10**6), fixed=True)


def test_values_are_put_in_canonical_form(forge):
    assert forge("int[]", ints(1, 0, INT4, 2, 1, 7, 8, 9, 9, 9)) == "{7,8}"
    assert forge("int[]", ints(2, 0, INT4, 0, 5, 1, 1)) == "{}"
    assert forge("text[]", ints(1, 0, TEXT, 1, 1) + element(b"a")) == "{a}"
    assert forge("bool[]", ints(1, 0, 16, 2, 1) + b"\2\0") == "{t,f}"
    assert forge("varbit", ints(3) + b"\xff") == "111"


@pytest.mark.parametrize(
    "type_name, literal",
    [
        ("jsonb", '{"a": [1.5, null, {"bb": "c"}, [[]]], "key": true, "n": -1e40}'),
        ("numeric[]", "{{1.5,NULL},{NaN,123456789e70}}"),
        ("text[]", "{a,NULL,bcdef}"),
    ],
)
def test_randomly_damaged_values_are_refused_or_usable(db, forge, type_name, literal):
    db.define(f"bytes_of({type_name}) RETURNS bytea", "return arg1;")
    original = db.value("SELECT bytes_of(%s)", literal)
    random = np.random.default_rng(7)
    refused = 0
    for _ in range(1500):
        data = bytearray(original)
        data[random.integers(len(data))] ^= 1 << random.integers(8)
        try:
            text = forge(type_name, bytes(data))
        except psycopg.Error as error:
            assert error.sqlstate in ("39000", "42804", "22021")
            refused += 1
        else:
            db.run(f"SELECT %s::{type_name}", text)
    assert 0 < refused < 1500


def test_values_by_value_must_be_in_range(db):
    db.run("CREATE TYPE mood AS ENUM ('calm')")
    for type_name in ["date", "mood"]:
        db.define(f"as_{type_name}(int) RETURNS {type_name}", "return arg1;")
        assert db.error(f"SELECT as_{type_name}(2147483646)").sqlstate == "39000"
    assert db.value("SELECT as_mood(oid::int) FROM pg_enum WHERE enumlabel = 'calm'") == "calm"
    for type_name in ["time", "timestamp"]:
        db.define(f"as_{type_name}(bigint) RETURNS {type_name}", "return arg1;")
        assert db.error(f"SELECT as_{type_name}(-9223372036854775807)").sqlstate == "39000"


def test_domains_are_enforced(db):
    db.run(
        """CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
           CREATE DOMAIN code AS varchar(2);
           CREATE DOMAIN pair AS int[] CHECK (cardinality(VALUE) = 2)"""
    )
    identity = "if (!PLCUDA_ARG_ISNULL(0)) return arg1;"
    db.define("to_positive(int) RETURNS positive", identity)
    db.define("to_code(text) RETURNS code", identity)
    db.define("to_pair(int[]) RETURNS pair", identity)
    db.define("to_positives(int[]) RETURNS positive[]", identity)
    db.define("same(positive[]) RETURNS positive[]", identity)
    assert db.rows(
        "SELECT to_positive(1), to_code('ab'), to_pair('{1,2}'), to_positives('{3,4}')::text, "
        "same('{5}') = '{5}'::positive[]"
    ) == [(1, "ab", [1, 2], "{3,4}", True)]
    for call, sqlstate in [
        ("to_positive(0)", "23514"),
        ("to_positive(NULL)", "23502"),
        ("to_code('abc')", "22001"),
        ("to_pair('{1}')", "23514"),
        ("to_positives('{1,-1}')", "23514"),
    ]:
        assert db.error(f"SELECT {call}").sqlstate == sqlstate


POINTERS = {
    "null": "return NULL;",
    "heap": "void* p = malloc(5); SET_VARSIZE(p, 5); *VARDATA(p) = 'h'; return p;",
    "constant": """static const struct { int header; char c; } v = {5 << 2, 'c'}; return &v;""",
    "wild": "return (void*)64;",
    "zero_length": "return calloc(1, 16);",
    "toast_pointer": "char* p = (char*)calloc(1, 32); p[0] = 1; p[1] = 18; return p;",
    "compressed": "int* p = (int*)calloc(1, 32); *p = 32 << 2 | 2; return p;",
    "past_heap": "void* p = malloc(16); SET_VARSIZE(p, 5000); return p;",
    "past_argument": "SET_VARSIZE(arg1, VARSIZE(arg1) + 1); return arg1;",
    "inside_heap": "char* p = (char*)malloc(999) + 900; SET_VARSIZE(p, 200); return p;",
    "too_large": "void* p = malloc(64); INIT_ARRAY_VECTOR(p, PG_INT4OID, 4, 1 << 28); return p;",
    "local": "int v[2]; SET_VARSIZE(v, 8); void* volatile p = v; return p;",
}


@pytest.mark.parametrize(
    "case, words",
    [
        ("wild", "invalid pointer"),
        ("zero_length", "invalid length header"),
        ("toast_pointer", "invalid length header"),
        ("compressed", "invalid length header"),
        ("too_large", "less than 1 GB"),
        ("past_heap", "exceeds its memory"),
        ("inside_heap", "exceeds its memory"),
        ("past_argument", "exceeds its memory"),
        ("local", "local variable"),
    ],
)
def test_bad_pointers_and_lengths(db, case, words):
    db.define_cases("f(text) RETURNS bytea", POINTERS)
    error = db.error("SELECT f(%s)", case)
    assert error.sqlstate == "39000" and words in str(error)
    assert db.rows("SELECT f('null'), f('heap'), f('constant')") == [(None, b"h", b"c")]
