"""Named arguments as typed variables: scalars, arrays, views, text and bits."""

import itertools

import numpy as np
import pytest

SAME_TYPE = """
#include <type_traits>
#define HAS_TYPE(x, ...) static_assert(std::is_same_v<std::decay_t<decltype(x)>, __VA_ARGS__>)
"""

# For each name: the SQL type, the C++ type, a value, C++ that makes a number of it, and the number.
TYPES = {
    "flag": ("bool", "bool", "t", "flag", 1),
    "small": ("int2", "int16_t", "-32768", "small", -32768),
    "medium": ("int", "int32_t", "2147483647", "medium", 2147483647),
    "large": ("int8", "int64_t", "9007199254740993", "large - (1LL << 53)", 1),
    "single": ("real", "float", "1.5", "single", 1.5),
    "precise": ("float8", "double", "0.1", "precise", 0.1),
    "letter": ('"char"', "char", "A", "letter", 65),
    "day": ("date", "int32_t", "1999-12-27", "day", -5),
    "moment": ("timestamp", "int64_t", "2000-01-01 00:00:02", "moment", 2e6),
    "flags": ("bool[]", "array<bool>", "{f,t}", "flags[1]", 1),
    "smalls": ("int2[]", "array<int16_t>", "{1,-2}", "smalls[1]", -2),
    "larges": ("int8[]", "array<int64_t>", "{1,5000000000}", "larges[1]", 5e9),
    "singles": ("real[]", "array<float>", "{1,2.5}", "singles[1]", 2.5),
    "doubles": ("float8[]", "array<double>", "{1,1e300}", "doubles[1]", 1e300),
    "days": ("date[]", "array<int32_t>", "{2000-01-01,2000-02-01}", "days[1]", 31),
    "keys": ("uuid[]", "array<raw<16>>", f"{{{'0' * 32},{'07' * 16}}}", "keys[1].bytes[15]", 7),
    "macs": ("macaddr[]", "array<raw<8>>", "{000000000000,0000000000ff}", "macs[1].bytes[5]", 255),
    "blob": ("bytea", "array<uint8_t>", "\\x00fe", "blob[1] + blob.size()", 256),
    "words": ("text", "text", "naïve", "words.size()", 6),
    "varying": ("varchar(9)", "text", "ab ", "varying.size()", 3),
    "padded": ("char(4)", "text", "ab", "padded.size()", 4),
    "document": ("json", "text", "[1]", 'document == "[1]"', 1),
    "labels": ("varchar[]", "strings", "{a,bcd}", "labels[1].size()", 3),
    "blobs": ("bytea[]", "strings", '{"\\\\x01","\\\\x000009"}', "blobs[1][2]", 9),
    "fixed_bits": ("bit(3)", "bits", "101", "fixed_bits.bytes()[0]", 0xA0),
    "some_bits": ("varbit", "bits", "000000001", "some_bits.size() + some_bits[8]", 10),
    "key": ("uuid", "void*", "09" * 16, "*(uint8_t*)key", 9),
    "exact": ("numeric", "varlena*", "1", "(void*)exact == VARDATA(arg28) - VARHDRSZ", 1),
    "cost": ("price", "float", "2.25", "cost", 2.25),
    "costs": ("price[]", "array<float>", "{1,3.5}", "costs[1]", 3.5),
    "both_ends": ("pair", "array<int32_t>", "{4,5}", "both_ends[1]", 5),
    "tag": ("code", "text", "xy", "tag[1]", ord("y")),
}


def test_every_type_and_its_null(either_compiler):
    db = either_compiler
    db.run(
        """CREATE DOMAIN amount AS real; CREATE DOMAIN price AS amount CHECK (VALUE > 0);
           CREATE DOMAIN pair AS int[]; CREATE DOMAIN code AS varchar(2)"""
    )
    lines = [
        f"HAS_TYPE({name}, {cpp}); all[at++] = plcuda::is_null({name}) ? -1 : double({number});"
        for name, (_, cpp, _, number, _) in TYPES.items()
    ]
    db.define(
        f"f({', '.join(f'{name} {sql}' for name, (sql, *_) in TYPES.items())}) RETURNS float8[]",
        f"""using plcuda::array, plcuda::raw, plcuda::text, plcuda::strings, plcuda::bits;
            auto all = plcuda::make_array<double>({len(TYPES)});
            int at = 0;
            {chr(10).join(lines)}
            return all;""",
        SAME_TYPE,
    )
    query = f"SELECT f({', '.join(f'%s::text::{sql}' for sql, *_ in TYPES.values())})"
    for absent in [set(), set(TYPES), *({name} for name in TYPES)]:
        values = [None if name in absent else entry[2] for name, entry in TYPES.items()]
        expected = [-1 if name in absent else entry[4] for name, entry in TYPES.items()]
        assert db.value(query, *values) == expected, absent


def test_a_null_scalar_is_an_error_unless_it_is_tested_or_unused(db):
    db.define(
        """f(amount int DEFAULT 1, label text DEFAULT 'ab', key uuid DEFAULT gen_random_uuid(),
             unused int DEFAULT 0, tested int DEFAULT 10, note text DEFAULT 'xyz') RETURNS text""",
        """printf("begun\\n");
           if (arg1 == 99) return plcuda::format("%d %s %p", amount, label.c_str(), key);
           return plcuda::format("%d %d [%s] %d", tested, plcuda::is_null(tested), note.c_str(),
                                 note.is_null());""",
    )
    for name in ["amount", "label", "key"]:
        error = db.error(f"SELECT f({name} => NULL)")
        assert error.sqlstate == "22004" and f'"{name}"' in str(error)
    assert db.notices == []
    assert db.value("SELECT f(unused => NULL)") == "10 0 [xyz] 0"
    assert db.value("SELECT f(tested => NULL, note => NULL)") == "0 1 [] 1"
    assert db.value("SELECT f(tested => 0, note => '')") == "0 0 [] 0"


def test_a_null_test_counts_only_for_its_own_argument(db):
    db.define(
        "f(n int, token text, k int, x int[]) RETURNS int",
        """const auto* const list = &x;
           return token
               . is_null() || list->is_null(k) ? -1 : n + k;""",
    )
    assert db.value("SELECT f(1, NULL, 0, '{5}')") == -1
    for name, arguments in [("n", "NULL, 'a', 0"), ("k", "1, 'a', NULL")]:
        error = db.error(f"SELECT f({arguments}, '{{5}}')")
        assert error.sqlstate == "22004" and f'"{name}"' in str(error)


def test_the_classic_null_test_counts_too(db):
    db.define("f(a int, b float8) RETURNS float8", "return a + b + 100 * PLCUDA_ARG_ISNULL(1);")
    assert db.rows("SELECT f(1, 2), f(1, NULL), f(NULL, 2)") == [(3, 101, 2)]


NUMBERS = """
template <class... T> plcuda::array<int> numbers(T... values) {
  return plcuda::make_array<int>({int(values)...});
}"""

ARRAY_CASES = {
    "same": "return x;",
    "shape": """return numbers(x.size(), x.height(), x.width(), x.extent(0), x.extent(1),
                               x.size_bytes(), x.empty());""",
    "view_shape": """
        const plcuda::view<const int> v = x.device();
        const plcuda::matrix_view<const int> m = x.device();
        return numbers(v.size(), v.height(), v.width(), m.extent(0), m.extent(1), v.size_bytes(),
                       m.empty(), m.rank(), m.data() == v.data_handle());""",
    "strides": """
        const auto v = x.device();
        return numbers(v.stride(0), v.stride(1), v.leading_dimension());""",
    "by_index": """
        auto all = plcuda::make_array<int>(x.size());
        for (size_t i = 0; i < x.size(); i++) all[i] = x[i];
        return all;""",
    "by_pointer": "return plcuda::make_array<int>(std::vector<long>(x.begin(), x.end()));",
    "by_place": """
        auto all = plcuda::make_array<int>(x.size());
        for (size_t i = 0; i < x.size(); i++) all[i] = x(i / x.width(), i % x.width());
        return all;""",
    "ends": "return numbers(x.front(), x.back());",
    "at": "return numbers(x[a]);",
    "at_place": "return numbers(x(a, b));",
    "data": "return numbers(*x.data());",
    "begin": "return numbers(*x.begin());",
    "view": "return x.device();",
    "transpose": """
        auto turned = plcuda::make_matrix<int>(x.width(), x.height());
        const plcuda::matrix_view<const int> from = x.device();
        const auto to = turned.device();
        plcuda::for_each(from.size(), [=] __device__ (size_t i) {
          to(i % from.width(), i / from.width()) = from(i / from.width(), i % from.width());
        });
        return turned;""",
    "first": "return x.device().first(a);",
    "last": "return x.device().last(a);",
    "subspan": "return x.device().subspan(a, b);",
    "in_a_kernel": """
        auto all = plcuda::make_array<int>(3);
        const auto v = x.device(), to = all.device();
        plcuda::for_each(1, [=] __device__ (size_t) {
          to[0] = v.front();
          to[1] = v.back();
          for (int value : v.subspan(1, 2)) to[2] += value;
        });
        return all;""",
    "corner": """
        const auto v = x.device();
        return plcuda::matrix_view<int>(v.data(), a, b, v.stride(0), v.stride(1));""",
    "handles_share": "auto other = x; other[0] = -1; return x;",
    "copies_do_not": """
        plcuda::array<int> assigned = x.device();
        auto copied = x.device().to_array();
        x[0] = -1;
        assigned[0] += 100;
        return numbers(x[0], assigned[0], copied[0]);""",
    "zeros": "return plcuda::make_matrix<int>(a, b);",
    "zeros_on_device": "return plcuda::make_matrix<int>(a, b).device();",
    "buffer": "return plcuda::buffer<int>(x);",
    "which_nulls": """
        auto all = plcuda::make_array<int>(x.size() + 1);
        for (size_t i = 0; i < x.size(); i++) {
          all[i] = x.is_null(i) + 2 * x.is_null(i / x.width(), i % x.width()) + 4 * x.nulls()[i];
        }
        all.back() = x.has_nulls();
        return all;""",
    "allowed_on_host": """
        const int* values = x.data(plcuda::allow_nulls);
        return plcuda::make_array<int>(std::vector<int>(values, values + x.size()));""",
    "allowed_on_device": "return x.device(plcuda::allow_nulls);",
    "set_null": "x.set_null(a); return x;",
    "set_null_place": "x.set_null(a, b); return x;",
    "swap_nulls": """
        const auto v = x.device(plcuda::allow_nulls);
        const auto absent = x.nulls().device();
        plcuda::for_each(v.size(), [=] __device__ (size_t i) {
          if (absent[i]) v[i] = 100 + i;
          absent[i] = !absent[i];
        });
        return x;""",
    "is_null": "return numbers(x.is_null(), plcuda::is_null(x));",
    "null": "return plcuda::null;",
    "classic": "return arg2;",
}


@pytest.fixture(params=["row", "column"])
def order(request):
    return request.param


class Arrays:
    def __init__(self, db, order):
        self.db = db
        db.define_cases(
            "f(text, x int[], a int, b int) RETURNS int[]",
            ARRAY_CASES,
            f"#include <vector>\n{NUMBERS}",
            f"#plcuda_matrix_order {order}",
        )

    def __call__(self, case, x, a=0, b=0):
        return self.db.value("SELECT f(%s, %s::int[], %s, %s)", case, x, a, b)

    def refuses(self, sqlstate, case, x, a=0, b=0):
        error = self.db.error("SELECT f(%s, %s::int[], %s, %s)", case, x, a, b)
        assert error.sqlstate == sqlstate and '"x"' in str(error), case


@pytest.fixture
def arrays(device, order):
    return Arrays(device, order)


def as_result(matrix):
    return (matrix[:, 0] if matrix.shape[1] == 1 else matrix).tolist()


def test_shapes_and_elements(arrays, order):
    for height, width in [(1, 1), (5, 1), (1, 5), (2, 3), (67, 131)]:
        matrix = np.arange(1, height * width + 1).reshape(height, width)
        x = as_result(matrix)
        shape = [matrix.size, height, width, height, width, matrix.size * 4, 0]
        in_memory = matrix.flatten("C" if order == "row" else "F").tolist()
        assert arrays("shape", x) == shape
        assert arrays("view_shape", x) == [*shape, 2, 1]
        assert arrays("by_index", x) == arrays("by_pointer", x) == in_memory
        assert arrays("by_place", x) == matrix.flatten().tolist()
        assert arrays("ends", x) == [1, matrix.size]
        assert arrays("transpose", x) == as_result(matrix.T)
        for case in ["same", "view", "buffer", "classic"]:
            assert arrays(case, x) == x, case
        for case in ["zeros", "zeros_on_device"]:
            assert arrays(case, x, height, width) == as_result(matrix * 0), case


def test_other_bounds_and_dimensions(arrays, order):
    assert arrays("at", "[-3:-1]={7,8,9}", 0) == [7]
    assert arrays("at_place", "[5:6][0:1]={{1,2},{3,4}}", 1, 0) == [3]
    assert arrays.db.value("SELECT f('same', '[-3:-2]={7,8}', 0, 0)::text") == "[-3:-2]={7,8}"
    cube = np.arange(24).reshape(2, 3, 4).tolist()
    assert arrays("same", cube) == cube
    assert arrays("shape", cube)[:3] == [24, 2, 12]
    assert arrays("by_place", cube) == list(range(24))
    in_memory = np.arange(24).reshape(2, 12).flatten("C" if order == "row" else "F")
    assert arrays("by_index", cube) == in_memory.tolist()


def test_column_order_holds_for_every_element_type(device):
    device.define(
        "f(m date[], OUT same date[], OUT copy date[], OUT second date)",
        """same = m;
           copy = plcuda::make_matrix<int>(m.height(), m.width());
           auto in = m.device(plcuda::allow_nulls);
           auto out = copy.device();
           plcuda::for_each(in.size(), [=] __device__ (size_t i) { out[i] = in[i]; });
           for (size_t i = 0; i < m.size(); i++) copy.nulls()[i] = m.is_null(i);
           second = m[1];""",
        directives="#plcuda_matrix_order column",
    )
    for corner in ["2001-01-03", "NULL"]:
        days = f"'{{{{2001-01-01,2001-01-02,{corner}}},{{2001-01-04,2001-01-05,2001-01-06}}}}'"
        query = f"SELECT same = {days}, copy = {days}, second::text FROM f({days})"
        assert device.rows(query) == [(True, True, "2001-01-04")]


def test_views(arrays, order):
    matrix = [[1, 2, 3], [4, 5, 6]]
    assert arrays("strides", matrix) == ([3, 1, 3] if order == "row" else [1, 2, 2])
    assert arrays("corner", [*matrix, [7, 8, 9]], 2, 2) == [[1, 2], [4, 5]]
    assert arrays("corner", matrix, 2, 1) == [1, 4]
    assert arrays("corner", matrix, 1, 3) == [[1, 2, 3]]
    x = [10, 20, 30, 40, 50]
    assert arrays("first", x, 2) == [10, 20]
    assert arrays("last", x, 2) == [40, 50]
    assert arrays("subspan", x, 1, 3) == [20, 30, 40]
    assert arrays("subspan", x, 5, 0) == []
    assert arrays("in_a_kernel", x) == [10, 50, 50]
    assert arrays("handles_share", x) == [-1, *x[1:]]
    assert arrays("copies_do_not", x) == [-1, 110, 10]


def test_empty_and_null_arrays(arrays):
    size, height, *_, size_bytes, empty = arrays("shape", "{}")
    assert (size, height, size_bytes, empty) == (0, 0, 0, 1)
    for case in ["same", "by_pointer", "view", "transpose", "buffer", "swap_nulls"]:
        assert arrays(case, "{}") == [], case
    assert arrays("zeros", None, 0, 3) == arrays("zeros_on_device", None, 3, 0) == []
    assert arrays("is_null", "{}") == [0, 0]
    assert arrays("is_null", None) == [1, 1]
    assert arrays("null", [1]) is None
    for case in ["shape", "at", "at_place", "ends", "data", "view", "buffer", "set_null"]:
        arrays.refuses("22004", case, None)


def test_indexes_out_of_range(arrays):
    matrix = [[1, 2, 3], [4, 5, 6]]
    for index in [6, -1]:
        arrays.refuses("2202E", "at", matrix, index)
    for place in [(2, 0), (0, 3), (-1, 0), (1, -1)]:
        arrays.refuses("2202E", "at_place", matrix, *place)
        arrays.refuses("2202E", "set_null_place", matrix, *place)
    arrays.refuses("2202E", "set_null", matrix, 6)
    arrays.refuses("2202E", "ends", "{}")
    assert arrays("at", matrix, 5) == [6]


def test_null_elements(arrays, order):
    x = [None if i % 3 == 1 else i for i in range(20)]
    assert arrays("same", x) == x
    assert arrays("at", x, 2) == [2]
    assert arrays("which_nulls", x) == [7 * (value is None) for value in x] + [1]
    assert arrays("which_nulls", [1, 2]) == [0, 0, 0]
    zeroed = [value or 0 for value in x]
    assert arrays("allowed_on_host", x) == arrays("allowed_on_device", x) == zeroed
    assert arrays("swap_nulls", x) == [100 + i if i % 3 == 1 else None for i in range(20)]
    assert arrays("swap_nulls", [1, 2]) == [None, None]
    assert arrays("set_null", [1, None, 3], 2) == [1, None, None]
    for case in ["at", "at_place", "by_index", "data", "begin", "view", "buffer"]:
        arrays.refuses("22004", case, x, 1)
    if order == "row":
        assert arrays("which_nulls", [[1, None], [3, 4]]) == [0, 7, 0, 0, 1]
        assert arrays("set_null_place", [[1, 2, 3], [4, 5, 6]], 0, 2) == [[1, 2, None], [4, 5, 6]]
    else:
        for call in ["'shape', '{{1,NULL},{3,4}}'", "'set_null_place', '{{1,2},{3,4}}'"]:
            assert arrays.db.error(f"SELECT f({call}, 0, 1)").sqlstate == "22004"


def test_a_function_changes_only_its_own_copy(arrays):
    arrays.db.run("CREATE TABLE t AS SELECT ARRAY(SELECT generate_series(1, 50000) % 7) AS x")
    query = "SELECT (f('handles_share', x, 0, 0))[1:2], f('at', x, 0, 0), x[1] FROM t"
    assert arrays.db.rows(query) == [([-1, 2], [1], 1)]


# Each step is its C++, and what it multiplies every element by and adds to it.
STEPS = {
    "i": ("for (size_t i = 0; i < y.size(); i++) y[i] = y[i] * 3 + 1;", 3, 1),
    "p": ("for (int64_t& value : y) value += 7;", 1, 7),
    "r": ("seen += y.back();", 1, 0),
    "d": ("take_view();", 1, 0),
    "e": ("if (!v.data()) take_view(); each(v);", 2, 5),
    "k": ("if (!v.data()) take_view(); negate<<<(v.size() + 255) / 256, 256>>>(v);", -1, 2),
    "m": (
        """int64_t last;
           plcuda::check(cudaMemcpy(&last, y.device().end() - 1, 8, cudaMemcpyDeviceToHost));
           seen += last;""",
        1,
        0,
    ),
    "a": (
        """if (!v.data()) take_view();
           int64_t last;
           plcuda::check(cudaMemcpyAsync(&last, v.end() - 1, 8, cudaMemcpyDeviceToHost));
           cudaStreamSynchronize(0);
           seen += last;""",
        1,
        0,
    ),
    "z": ("if (!v.data()) take_view(); cudaMemsetAsync(v.data(), 0, v.size_bytes());", 0, 0),
}


def define_steps(db):
    branches = "\n".join(f"if (step == '{key}') {{ {code} }}" for key, (code, *_) in STEPS.items())
    db.define(
        "play(steps text, x int8[], is_new bool, OUT seen int8, OUT y int8[])",
        f"""y = x;
            if (is_new) y = plcuda::make_array<int64_t>(x);
            seen = 0;
            plcuda::view<int64_t> v;
            const auto take_view = [&] {{ v = y.device(); }};
            for (char step : steps) {{ {branches} }}""",
        """__global__ void negate(plcuda::view<int64_t> v) {
             if (get_global_id() < v.size()) v[get_global_id()] = 2 - v[get_global_id()];
           }
           void each(plcuda::view<int64_t> v) {
             plcuda::for_each(v.size(), [=] __device__ (size_t i) { v[i] = v[i] * 2 + 5; });
           }""",
    )


def outcome_of(steps, last):
    """What `play` sees, and the factor and offset that it applies to the elements in all."""
    seen, factor, offset = 0, 1, 0
    for step in steps:
        _, times, plus = STEPS[step]
        factor, offset = factor * times, offset * times + plus
        seen += last * factor + offset if step in "rma" else 0
    return seen, factor, offset


def check_every_order(db, length):
    orders = ["".join(steps) for steps in itertools.product(STEPS, repeat=length)]
    rows = db.rows(
        """SELECT steps, seen, y FROM unnest(%s::text[]) AS steps,
           unnest('{f,t}'::bool[]) AS is_new, play(steps, '{1,2,3}', is_new)""",
        orders,
    )
    assert len(rows) == 2 * len(orders)
    for steps, *actual in rows:
        seen, factor, offset = outcome_of(steps, 3)
        assert actual == [seen, [value * factor + offset for value in [1, 2, 3]]], steps


def test_elements_follow_every_order_of_use(device):
    define_steps(device)
    check_every_order(device, 4)


def test_large_arrays_follow_their_use(device):
    define_steps(device)
    count = 700_001
    device.run(
        f"""CREATE TABLE t (x int8[]); ALTER TABLE t ALTER x SET STORAGE EXTERNAL;
            INSERT INTO t SELECT ARRAY(SELECT generate_series(1, {count}))"""
    )
    for steps, is_new in [("e", False), ("kriemp", False), ("dpkrek", True)]:
        seen, factor, offset = outcome_of(steps, count)
        assert device.rows(
            f"""SELECT seen, y = ARRAY(SELECT i::int8 * {factor} + {offset}
                                       FROM generate_series(1, {count}) AS i)
                FROM t, play(%s, x, %s)""",
            steps,
            is_new,
        ) == [(seen, True)]


def test_debug_finds_no_fault_in_any_order_of_use(db):
    db.use_device("cpu").run("SET plcuda.debug = on")
    define_steps(db)
    check_every_order(db, 3)


@pytest.mark.unsanitized("debug checks")
def test_debug_finds_a_view_misused(db):
    db.use_device("cpu").run("SET plcuda.debug = on")
    overrun = "plcuda::for_each(v.size() + 1, [=] __device__ (size_t i) { v[i] = 1; });"
    db.define_cases(
        "f(text, x int[]) RETURNS int",
        {
            "argument": f"auto v = x.device(); {overrun} return 0;",
            "made": f"auto v = plcuda::make_array<int>(5).device(); {overrun} return 0;",
            "on_host": "return x.device()[0];",
            "sound": "x.set_null(0); return x.nulls().device().to_array()[0] + x[1];",
        },
    )
    for case in ["argument", "made"]:
        assert "out-of-bounds write of 4 bytes" in str(db.error("SELECT f(%s, '{1,2,3}')", case))
    assert "device" in str(db.error("SELECT f('on_host', '{1,2,3}')"))
    assert db.value("SELECT f('sound', '{1,2,3}')") == 3


TEXT_CASES = {
    "text": """return plcuda::format("%zu %zu %d [%s]", words.size(), strlen(words.c_str()),
                                     words.is_null(), words.c_str());""",
    "prefix": """plcuda::text part = words; part.remove_suffix(1);
                 return plcuda::format("[%s] [%s]", part.c_str(), words.c_str());""",
    "own_copy": """std::string source(words);
                   const plcuda::text kept = source;
                   source.assign(source.size(), '#');
                   return kept;""",
    "long_format": """return plcuda::format("%*d", 100000, 7);""",
    "upper": """
        const plcuda::view<const char> from = words.device();
        auto upper = plcuda::make_array<char>(from.size());
        const auto to = upper.device();
        plcuda::for_each(from.size(), [=] __device__ (size_t i) {
          to[i] = from[i] >= 'a' && from[i] <= 'z' ? from[i] - 32 : from[i];
        });
        return upper;""",
    "join": """
        std::string all = std::to_string(labels.size()) + (labels.empty() ? "!" : ":");
        for (size_t i = 0; i < labels.size(); i++) {
          all += labels.is_null(i) ? "~" : "<" + std::string(labels[i].c_str()) + ">";
        }
        return all;""",
    "iterate": "std::string all; for (plcuda::text label : labels) all += label; return all;",
    "second": "return labels[1];",
    "bits": """
        std::string all;
        for (size_t i = 0; i < mask.size(); i++) all += mask[i] ? '1' : '0';
        return all;""",
    "ninth_bit": """return plcuda::format("%d", mask[8]);""",
    "bits_on_device": """
        const plcuda::bit_view from = mask.device();
        auto all = plcuda::make_array<char>(from.size());
        const auto to = all.device();
        plcuda::for_each(from.size(), [=] __device__ (size_t i) { to[i] = '0' + from[i]; });
        return all;""",
    "bytes": """
        std::string all;
        for (uint8_t byte : mask.device().bytes().to_array()) all += plcuda::format("%02x", byte);
        return all;""",
}


@pytest.fixture
def texts(device):
    device.define_cases(
        """f(text, words text DEFAULT '', labels text[] DEFAULT NULL, mask varbit DEFAULT NULL)
           RETURNS text""",
        TEXT_CASES,
        "#include <string>",
    )
    return device


def test_text(texts):
    for words in ["", "naïve 日本語", "ab" * 100_000]:
        size = len(words.encode())
        assert texts.value("SELECT f('text', %s)", words) == f"{size} {size} 0 [{words}]"
        assert texts.value("SELECT f('own_copy', %s)", words) == words
        assert texts.value("SELECT f('upper', %s)", words) == words.encode().upper().decode()
    assert texts.value("SELECT f('text', NULL)") == "0 0 1 []"
    assert texts.value("SELECT f('prefix', 'abc')") == "[ab] [abc]"
    assert texts.value("SELECT f('long_format')") == "7".rjust(100_000)


def test_strings(texts):
    for labels, joined in [
        ("{}", "0!"),
        ('{abcd,NULL,"",é}', "4:<abcd>~<><é>"),
        ("[0:1][3:4]={{a,b},{c,NULL}}", "4:<a><b><c>~"),
    ]:
        assert texts.value("SELECT f('join', labels => %s)", labels) == joined
    many = ["x" * (i % 9) + str(i) for i in range(3000)]
    assert texts.value("SELECT f('iterate', labels => %s)", many) == "".join(many)
    for case, labels, sqlstate in [
        ("join", None, "22004"),
        ("iterate", None, "22004"),
        ("iterate", "{a,NULL}", "22004"),
        ("second", "{a,NULL}", "22004"),
        ("second", "{a}", "2202E"),
    ]:
        error = texts.error("SELECT f(%s, labels => %s)", case, labels)
        assert error.sqlstate == sqlstate and '"labels"' in str(error)


def test_bits(texts):
    for mask in ["", "1", "10110010", "101100101", "110" * 1000]:
        for case in ["bits", "bits_on_device"]:
            assert texts.value("SELECT f(%s, mask => %s)", case, mask) == mask
    assert texts.value("SELECT f('bytes', mask => '101100101')") == "b280"
    assert "out of range" in str(texts.error("SELECT f('ninth_bit', mask => '10110010')"))
    for case in ["bits", "bits_on_device", "ninth_bit"]:
        error = texts.error("SELECT f(%s)", case)
        assert error.sqlstate == "22004" and '"mask"' in str(error)


def test_an_array_of_bit_strings(either_compiler):
    db = either_compiler
    db.define(
        "f(given varbit[], i int, INOUT list varbit[], OUT size int, OUT item varbit)",
        "size = given.size(); if (!given.is_null(i)) item = given[i];",
    )
    db.define("pick(list bit[], i int) RETURNS varbit", "return list[i];")
    db.define("same(list varbit[]) RETURNS varbit[]", "return list;")
    items = ["101", None, "", "1" * 70 + "0"]
    text = db.value("SELECT %s::varbit[]::text", items)
    for i, item in enumerate(items):
        query = "SELECT list::text, size, item FROM f(%s, %s, '{1}')"
        assert db.rows(query, text, i) == [("{1}", 4, item)]
    assert db.value("SELECT same(%s)::text", text) == text
    assert db.value("SELECT pick(ARRAY[B'01', B'10'], 1)") == "10"
    assert db.error("SELECT pick(ARRAY[B'01'], 1)").sqlstate == "2202E"
    for list_text in ["{NULL}", None]:
        assert db.error("SELECT pick(%s, 0)", list_text).sqlstate == "22004"
