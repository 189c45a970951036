"""A store gives back the values that it was given, whatever their type and size."""

import pytest
from stores import contents, create_store, empty_database, series, statistic

USER_TYPES = """
    CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
    CREATE TYPE pair AS (m mood, note text);
    CREATE TYPE moods AS RANGE (subtype = mood);
    CREATE DOMAIN positive AS int CHECK (VALUE > 0);
    CREATE DOMAIN couple AS real[] CHECK (cardinality(VALUE) = 2);
    CREATE DOMAIN feeling AS mood"""

SAMPLES = {
    "bool": ["t", "f"],
    '"char"': ["a", ""],
    "smallint": ["-32768", "32767"],
    "bigint": ["-9223372036854775808", "0"],
    "real": ["NaN", "-0", "1e-45", "-Infinity"],
    "float8": ["NaN", "-0", "1.7976931348623157e308"],
    "date": ["infinity", "4713-01-01 BC"],
    "timestamptz": ["-infinity", "2001-02-03 04:05:06.789+01"],
    "timetz": ["01:02:03+04:30", "24:00-12"],
    "interval": ["1 year -2 days 00:00:03.4"],
    "name": ["", "n" * 63],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "macaddr": ["08:00:2b:01:02:03", "ff:ff:ff:ff:ff:ff"],
    "tid": ["(4294967295,65535)", "(0,1)"],
    "box": ["(3,4),(1,2)"],
    "polygon": ["((0,0),(1,1),(2,0))"],
    "inet": ["192.0.2.0/24", "2001:db8::1"],
    "numeric": ["NaN", "1.500", "-1e500", "0"],
    "text": ["", "żółć 🙂", "x" * 126, "x" * 127, "x" * 9000],
    "char(5)": ["a", ""],
    "bytea": ["\\x", "\\x00ff00"],
    "bit(9)": ["101010101", "000000000"],
    "varbit": ["", "1", "1" * 65],
    "json": ['{"a" :  1, "a": 2}'],
    "jsonb": ['{"a": [1, null, {"b": 2.50}]}', "null"],
    "tsvector": ["a:1A fat:2 cat"],
    "real[]": ["{1,2,3}", "{4,5,6}"],
    "int[]": ["{}", "{1,NULL,3}", "[-1:0][2:3]={{1,2},{3,4}}"],
    "text[]": ['{NULL,"NULL",""}'],
    "int2vector": ["1 2 3", ""],
    "numrange": ["empty", "[1.5,)"],
    "int4multirange": ["{}", "{[1,3),[7,9)}"],
    "aclitem": ["postgres=r/postgres"],
    "regclass": ["pg_class", "information_schema.tables"],
    "regtype[]": ["{mood,int}"],
    "mood": ["glad", "sad"],
    "mood[]": ["{fine,NULL}", "{}"],
    "pair": ["(glad,hello)", "(,)"],
    "pair[]": ['{"(sad,a)",NULL}'],
    "moods": ["[sad,glad)", "empty"],
    "positive": ["1"],
    "positive[]": ["{1,2}"],
    "couple": ["{1,2}"],
    "feeling": ["fine"],
}
CONTRIB_SAMPLES = {
    "citext": ["MiXed"],
    "cube": ["(1,2,3),(4,5,6)"],
    "hstore": ["a=>1,b=>NULL", ""],
    "ltree": ["top.science"],
    "seg": ["1.5 .. 2.50"],
}


@pytest.fixture(scope="module")
def typed(cluster):
    with empty_database(cluster) as db:
        db.run(f"CREATE EXTENSION plcuda; {USER_TYPES}")
        yield db


@pytest.mark.parametrize("type_name", SAMPLES | CONTRIB_SAMPLES)
def test_values_and_nulls_of_any_type_come_back_unchanged(typed, type_name):
    db = typed
    if type_name in CONTRIB_SAMPLES:
        if not db.rows("SELECT 1 FROM pg_available_extensions WHERE name = %s", type_name):
            pytest.skip(f"needs the extension {type_name}")
        db.run(f"CREATE EXTENSION {type_name}")
    samples = (SAMPLES | CONTRIB_SAMPLES)[type_name]
    columns = f"id int, mixed {type_name}, odd bool, whole {type_name}, blank {type_name}"
    db.run("DROP TABLE IF EXISTS heap; DROP FOREIGN TABLE IF EXISTS t")
    db.run(f"CREATE TABLE heap ({columns})")
    db.run(
        f"INSERT INTO heap SELECT i, CASE WHEN i %% 3 > 0 THEN v END, true, v FROM (SELECT"
        f" row_number() OVER () AS i, s::{type_name} AS v"
        " FROM unnest(%s::text[]) AS s, generate_series(1, 70)) AS samples",
        samples,
    )
    create_store(db, "t", columns, rows="TABLE heap")

    def compare(statement):
        heap, store = (sorted(db.rows(statement.format(f"{t} AS r"))) for t in ["heap", "t"])
        assert store == heap != []

    compare("SELECT r::text FROM {}")
    compare("UPDATE {} SET mixed = whole, whole = mixed WHERE id < 9 RETURNING r::text")
    compare("DELETE FROM {} WHERE id BETWEEN 5 AND 20 RETURNING r::text")
    db.run("SELECT plcuda.gstore_compact('t')")
    compare("SELECT r::text FROM {}")


@pytest.mark.parametrize("storage", ["EXTERNAL", "EXTENDED", "MAIN"])
@pytest.mark.parametrize("compression", ["none", "pglz"])
def test_toasted_values_outlive_their_source(db, storage, compression):
    db.run(f"""
        CREATE TYPE wrapped AS (v text);
        CREATE TABLE source (v text);
        ALTER TABLE source ALTER v SET STORAGE {storage};
        INSERT INTO source {series(4, "repeat(md5(i::text), (10 ^ i)::int)")}""")
    option = f"OPTIONS (compression '{compression}')"
    rows = "SELECT v, ARRAY[v], ROW(v)::wrapped FROM source"
    create_store(db, "t", f"v text {option}, a text[] {option}, w wrapped {option}", rows=rows)
    expected = sorted(db.rows("SELECT md5(v), md5(v), md5(v) FROM source"))
    db.run("DROP TABLE source")
    assert sorted(db.rows("SELECT md5(v), md5(a[1]), md5((w).v) FROM t")) == expected


def test_an_expanded_array_is_stored_as_it_was_at_the_time(db):
    create_store(db, "t", "a int[]")
    db.run("""
        DO $$ DECLARE a int[] := '{}'; BEGIN
          FOR i IN 1..2 LOOP a[i] := i; INSERT INTO t VALUES (a); END LOOP;
        END $$""")
    assert contents(db, "t") == [([1, 2],), ([1],)]


def test_a_value_of_100_mb_lies_between_small_ones(db):
    huge = "repeat(repeat('0123456789abcdef', 100) || 'x', 65500)"
    create_store(db, "t", "id int, v text", rows=f"VALUES (1, 'a'), (2, {huge}), (3, 'b')")
    db.run("DELETE FROM t WHERE id = 1")
    query = f"SELECT id, octet_length(v), v IN ('b', {huge}) FROM t ORDER BY id"
    assert db.rows(query) == [(2, 1601 * 65500, True), (3, 1, True)]
    db.run("DROP FOREIGN TABLE t")


def test_wide_rows_span_several_chunks(db):
    value = "array_fill(i::real, ARRAY[1000 + i % 3])"
    create_store(db, "t", "i int, v real[]", rows=series(5000, f"i, {value}"))
    assert db.value(f"SELECT count(DISTINCT i) FROM t WHERE v = {value}") == 5000


def test_pglz_makes_a_store_smaller_and_changes_no_value(db):
    # NULL, too short to compress, incompressible, and compressible.
    value = """(ARRAY[NULL, '', (SELECT string_agg(sha512(int4send(i + j)), '')
                                 FROM generate_series(1, 4) AS j),
                      repeat(i::text, 5000)::bytea])[i % 4 + 1]"""
    for name in ["none", "pglz"]:
        column = f"v bytea OPTIONS (compression '{name}')"
        create_store(db, f"t_{name}", f"i int, {column}", rows=series(200, f"i, {value}"))
        assert (
            db.value(f"SELECT count(*) FROM t_{name} WHERE v IS NOT DISTINCT FROM {value}") == 200
        )
    assert 5 * statistic(db, "t_pglz", "disk_bytes") < statistic(db, "t_none", "disk_bytes")


def test_compression_can_change_between_writes(db):
    create_store(db, "t", "v text")
    for letter, change in zip(
        "abc", ["ADD compression 'pglz'", "SET compression 'none'", "DROP compression"], strict=True
    ):
        db.run("INSERT INTO t VALUES (repeat(%s, 5000))", letter)
        db.run(f"ALTER FOREIGN TABLE t ALTER v OPTIONS ({change})")
    db.run("SELECT plcuda.gstore_compact('t')")
    assert contents(db, "t") == [(letter * 5000,) for letter in "abc"]
