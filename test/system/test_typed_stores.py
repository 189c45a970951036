"""A reggstore argument as a plcuda::table."""

import pytest
from stores import CHUNK_ROWS, create_store, series

COLUMNS = "id int, gone int, flag bool, big int8, cost price, emb real[], note text, mask bit(32)"
ROW = """i, i % 3 = 0, nullif(i % 7, 0) * 5000000000, i / 4.0,
    CASE WHEN i % 11 <> 0 THEN ARRAY[i, -i, 0.5]::real[] END, repeat('n', nullif(i % 9, 8)),
    i::bit(32)"""


def create_mixed(db, count):
    db.run("CREATE DOMAIN price AS real")
    create_store(db, "t", COLUMNS)
    db.run(f"ALTER TABLE t DROP gone; INSERT INTO t {series(count, ROW)}")


def define_copy(db, order):
    db.define(
        """copy_of(store reggstore) RETURNS TABLE (id int, flag bool, big int8, cost real,
                                                   emb real[], length int, last_byte int2)""",
        """id = store.column<int>("id");
           flag = store.column<bool>(plcuda::text("flag"));
           big = store.column<int64_t>("big", plcuda::allow_nulls);
           cost = store.column<float>("cost");
           emb = store.matrix<float>("emb", plcuda::allow_nulls);
           length = plcuda::make_array<int>(store.rows());
           last_byte = plcuda::make_array<int16_t>(store.rows());
           const auto notes = store.strings("note", plcuda::allow_nulls);
           const auto masks = store.matrix<uint8_t>("mask");
           const auto lengths = length.device();
           const auto absent = length.nulls().device();
           const auto bytes = last_byte.device();
           plcuda::for_each(notes.size(), [=] __device__ (size_t row) {
             absent[row] = notes.is_null(row);
             for (char c : notes[row]) lengths[row] += c == 'n';
             bytes[row] = masks(row, 3);
           });""",
        directives=f"#plcuda_matrix_order {order}",
    )


def assert_copies(db):
    expected = db.rows(
        """SELECT id, flag, big, cost, coalesce(emb, '{NULL,NULL,NULL}'), length(note),
                  mask::int & 255 FROM t ORDER BY id"""
    )
    assert db.rows("SELECT * FROM copy_of('t') ORDER BY id") == expected


def test_a_row_has_the_same_index_in_each_column(device):
    define_copy(device, "column")
    create_mixed(device, CHUNK_ROWS + 100)
    assert_copies(device)
    for change in [
        "DELETE FROM t WHERE id % 5 = 0 OR id > 500",
        "UPDATE t SET big = NULL, note = NULL",
        "UPDATE t SET big = id, note = 'nn', emb = '{1,2,3}'",
        "DELETE FROM t",
    ]:
        device.run(change)
        assert_copies(device)


def test_debug_finds_no_fault(db):
    db.use_device("cpu").run("SET plcuda.debug = on")
    define_copy(db, "row")
    create_mixed(db, 100)
    assert_copies(db)


CASES = {
    "rows": "return numbers(store.rows());",
    "is_null": "return numbers(store.is_null(), plcuda::is_null(store));",
    "null_count": "return numbers(store.null_count(name));",
    "has": """return numbers(store.has_column(name), store.has_column<int>(name),
                             store.has_column<float>(std::string(name)),
                             store.has_matrix<float>(name.c_str()),
                             store.has_matrix<uint32_t>(name));""",
    "int": "return numbers(store.column<int>(name).size());",
    "int8": "return store.column<int64_t>(name);",
    "uuid": "return numbers(store.column<plcuda::raw<16>>(name).to_array()[0].bytes[15]);",
    "macaddr": "return numbers(store.column<plcuda::raw<8>>(name).to_array()[1].bytes[5]);",
    "zeros": """
        plcuda::column_view<int64_t> column = store.column<int64_t>(name, plcuda::allow_nulls);
        auto all = plcuda::make_matrix<int64_t>(column.size(), 2);
        const auto v = all.device();
        plcuda::for_each(column.size(), [=] __device__ (size_t row) {
          v(row, 0) = column[row];
          v(row, 1) = column.is_null(row);
        });
        return all;""",
    "matrix": "auto m = store.matrix<float>(name); return numbers(m.height(), m.width());",
    "row_sums": """
        const plcuda::column_matrix<float> m = store.matrix<float>(name, plcuda::allow_nulls);
        auto all = plcuda::make_array<int64_t>(m.height());
        const auto v = all.device();
        plcuda::for_each(m.height(), [=] __device__ (size_t row) {
          v[row] = -1000 * m.is_null(row);
          for (float value : m.row(row)) v[row] += (int64_t)value;
        });
        return all;""",
    "words": """return numbers(store.matrix<uint8_t>(name).width(),
                               store.matrix<uint16_t>(name).width(),
                               store.matrix<uint32_t>(name).width(),
                               store.matrix<uint64_t>(name).width());""",
    "strings": """
        const plcuda::string_column column = store.strings(name);
        auto all = plcuda::make_array<int64_t>(column.size());
        const auto v = all.device();
        plcuda::for_each(column.size(), [=] __device__ (size_t row) {
          v[row] = column[row].size();
        });
        return all;""",
}


class Store:
    def __init__(self, db):
        self.db = db
        db.define_cases(
            "f(text, store reggstore, name text) RETURNS int8[]",
            CASES,
            """#include <string>
               template <class... T> plcuda::array<int64_t> numbers(T... values) {
                 return plcuda::make_array<int64_t>({int64_t(values)...});
               }""",
        )

    def __call__(self, case, name="", store="t"):
        return self.db.value("SELECT f(%s, %s, %s)", case, store, name)

    def refuses(self, sqlstate, case, name):
        error = self.db.error("SELECT f(%s, 't', %s)", case, name)
        assert error.sqlstate == sqlstate and f'"{name}"' in str(error), (case, name)


@pytest.fixture
def store(device):
    return Store(device)


@pytest.mark.parametrize("count", [22, 0])
def test_names_and_types_are_checked_with_or_without_rows(store, count):
    create_mixed(store.db, count)
    assert store("rows") == store("int", "id") == [count]
    assert store("is_null") == [0, 0]
    assert store("null_count", "id") == [0]
    assert store("null_count", "big") == [count // 7]
    for name, answers in {
        "id": [1, 1, 0, 0, 0],
        "cost": [1, 0, 1, 0, 0],
        "emb": [1, 0, 0, 1, 0],
        "mask": [1, 0, 0, 0, 1],
        "note": [1, 0, 0, 0, 0],
        "gone": [0] * 5,
        "ID": [0] * 5,
        "i": [0] * 5,
        "": [0] * 5,
    }.items():
        assert store("has", name) == answers, name
    for case in ["int", "matrix", "strings", "null_count"]:
        store.refuses("42703", case, "gone")
    for case, name in [
        ("int", "cost"),
        ("int", "big"),
        ("int", "note"),
        ("int8", "id"),
        ("matrix", "cost"),
        ("matrix", "mask"),
        ("matrix", "note"),
        ("words", "emb"),
        ("strings", "id"),
        ("strings", "emb"),
    ]:
        store.refuses("42804", case, name)


def test_a_null_store(store):
    assert store("is_null", store=None) == [1, 1]
    for case in ["rows", "has", "int", "null_count"]:
        error = store.db.error("SELECT f(%s, NULL, 'id')", case)
        assert error.sqlstate == "22004" and '"store"' in str(error)


def test_columns_with_nulls(store):
    create_store(
        store.db,
        "t",
        "big int8, emb real[], note text, no_big int8, no_emb real[], no_note text",
        rows="VALUES (5, '{1,2}', 'a'), (NULL, NULL, NULL), (7, '{3,4}', '')",
    )
    for case, name in [("int8", "big"), ("matrix", "emb"), ("strings", "note")]:
        store.refuses("22004", case, name)
        store.refuses("22004", case, f"no_{name}")
        assert store("null_count", name) + store("null_count", f"no_{name}") == [1, 3]
    assert store("zeros", "big") == [[5, 0], [0, 1], [7, 0]]
    assert store("zeros", "no_big") == [[0, 1]] * 3
    assert store("row_sums", "emb") == [3, -1000, 7]
    assert store("row_sums", "no_emb") == [-1000] * 3
    store.db.run("DELETE FROM t WHERE big IS NULL")
    assert store("int8", "big") == [5, 7]
    assert store("matrix", "emb") == [2, 2]
    assert store("strings", "note") == [1, 0]


def test_the_zeros_of_a_null_column_end_with_a_persistent_call(db):
    create_store(db, "t", "id int, absent float8", rows=series(500_000, "i, NULL::float8"))
    db.use_device("cpu").define(
        "f(t reggstore) RETURNS bigint",
        'return int64_t(t.column<double>("absent", plcuda::allow_nulls).data());',
        directives="#plcuda_persistent",
    )
    assert db.value("SELECT count(DISTINCT f('t')) FROM generate_series(1, 50)") < 5


def test_other_layouts(store):
    create_store(
        store.db,
        "t",
        """key uuid, card macaddr, square real[], ragged real[], holed real[], mask bit(128),
           blob bytea, "Odd name" varchar, packed text OPTIONS (compression 'pglz')""",
        rows="""VALUES (repeat('07', 16)::uuid, '000000000001', '{{1,2},{3,4}}', '{1}', '{1,NULL}',
                        1::bit(128), '\\x0000', 'é', repeat('x', 5000)),
                       (repeat('00', 16)::uuid, '000000000002', '{{5,6},{7,8}}', '{1,2}', '{1,2}',
                        2::bit(128), '', 'abc', 'y')""",
    )
    assert store("uuid", "key") == [7]
    assert store("row_sums", "square") == [10, 26]
    assert store("words", "mask") == [16, 8, 4, 2]
    assert store("strings", "blob") == [2, 0]
    assert store("strings", "Odd name") == [2, 3]
    assert store("macaddr", "card") == [2]
    store.refuses("42804", "matrix", "ragged")
    store.refuses("42804", "matrix", "holed")
    store.refuses("0A000", "strings", "packed")


def test_a_renamed_column(store):
    create_store(store.db, "t", "before int8", rows="VALUES (4)")
    assert store("int8", "before") == [4]
    store.db.run("ALTER TABLE t RENAME before TO after")
    assert store("int8", "after") == [4]
    store.refuses("42703", "int8", "before")


def test_numbers_of_any_type(device):
    device.define(
        "as_doubles(store reggstore, name text, OUT type oid, OUT spelt text, OUT found float8[])",
        """type = store.type_oid(name);
           spelt = store.type_name(name);
           if (!store.has_numbers(name)) return;
           const auto column = store.numbers(name, plcuda::allow_nulls);
           found = plcuda::make_array<double>(column.size());
           const auto values = found.device();
           const auto nulls = found.nulls().device();
           plcuda::for_each(column.size(), [=] __device__ (size_t row) {
             values[row] = column[row];
             nulls[row] = column.is_null(row);
           });""",
    )
    plain = "0, 1, -1, NULL, 32767"
    numerics = """0.1, -0.00012, 123456.789, 10000, 1e-70, -1e-300, 1e300, 'NaN', 'Infinity',
        '-Infinity', 1.0 / 3, 12345678901234567890123456789.123456789, 0.000, NULL"""
    device.run("CREATE DOMAIN amount AS numeric")
    for type_name, values in [
        *[(name, plain) for name in ["smallint", "integer", "bigint", "real", "double precision"]],
        ("numeric", numerics),
        ("amount", plain),
        ("numeric", "NULL, NULL"),
        ("bigint", "NULL, NULL"),
    ]:
        create_store(
            device, "t", f"x {type_name}", rows=f"SELECT unnest(ARRAY[{values}]::{type_name}[])"
        )
        expected = device.value("SELECT array_agg(x::float8) FROM t")
        found = device.value("SELECT found FROM as_doubles('t', 'x')")
        assert found == pytest.approx(expected, rel=1e-14, abs=0, nan_ok=True), type_name
        device.run("DROP FOREIGN TABLE t")

    row = "VALUES (true, current_date, 0.1), (false, NULL, 1e400)"
    create_store(device, "t", "flag bool, day date, cost amount", rows=row)
    query = "SELECT type::regtype::text, spelt, found FROM as_doubles('t', %s)"
    assert device.rows(query, "flag") == [("boolean", "boolean", [1, 0])]
    assert device.rows(query, "day") == [("date", "date", None)]
    assert device.rows(query, "cost") == [("numeric", "numeric", [0.1, float("inf")])]


def test_arrays_of_any_length(device):
    device.define(
        "describe(store reggstore) RETURNS TABLE (matrix bool, total int, gaps bool, bits int)",
        """const auto lists = store.arrays<int16_t>("list", plcuda::allow_nulls);
           const auto masks = store.arrays<uint8_t>("mask");
           matrix = plcuda::make_array<bool>(lists.size());
           total = plcuda::make_array<int>(lists.size());
           gaps = plcuda::make_array<bool>(lists.size());
           bits = plcuda::make_array<int>(lists.size());
           const auto matrices = matrix.device(), with_gaps = gaps.device();
           const auto totals = total.device(), lengths = bits.device();
           plcuda::for_each(lists.size(), [=] __device__ (size_t row) {
             matrices[row] = lists.is_matrix();
             lengths[row] = masks.length(row) + 1000 * masks[row].front();
             totals[row] = -1;
             if (lists.is_null(row)) return;
             totals[row] = 1000 * lists.length(row);
             for (int x : lists[row]) totals[row] += x;
             with_gaps[row] = lists.has_null_elements(row);
           });""",
    )
    query = "SELECT * FROM describe('t')"
    create_store(device, "t", "list int2[], mask varbit")
    assert device.rows(query) == []
    device.run("INSERT INTO t VALUES (NULL, '1')")
    assert device.rows(query) == [(False, -1, False, 128_001)]
    device.run("INSERT INTO t VALUES ('{1,2,3}', '01')")
    assert device.rows(query) == [(True, -1, False, 128_001), (True, 3006, False, 64_002)]
    device.run("INSERT INTO t VALUES ('{}', '000000011'), ('{{1,NULL},{3,4}}', '1')")
    assert device.rows(query) == [
        (False, -1, False, 128_001),
        (False, 3006, False, 64_002),
        (False, 0, False, 1009),
        (False, 3008, True, 128_001),
    ]
    device.run("ALTER FOREIGN TABLE t ALTER list OPTIONS (compression 'pglz')")
    assert device.error(query).sqlstate == "0A000"
