"""#plcuda_row: a function gives the same answers as host code and in a query's kernel."""

import itertools
import math
import re

import pytest
from pushed_queries import define_row, pushed
from stores import series

from tools.cluster import PROJECT

HAVERSINE = """
  const double h = squared(sin(radians(lat2 - lat1) / 2)) +
                   cos(radians(lat1)) * cos(radians(lat2)) * squared(sin(radians(lon2 - lon1) / 2));
  return 2 * 6371 * asin(sqrt(h));
"""
HELPERS = """
#include <cmath>
#define HALF_TURN 180
static double radians(double degrees) { return degrees * M_PI / HALF_TURN; }
template <class T> __device__ T squared(T x) { return x * x; }
"""


def test_a_formula_with_helpers(pushing):
    db = pushing.store
    define_row(
        db,
        "haversine(lat1 float8, lon1 float8, lat2 float8, lon2 float8) RETURNS float8 "
        "IMMUTABLE STRICT",
        HAVERSINE,
        HELPERS,
    )
    assert db.value("SELECT haversine(0, 0, 0, 90)") == pytest.approx(6371 * math.pi / 2)
    assert db.value("SELECT haversine(0, 0, NULL, 90)") is None

    pushing.create("t", "lat float8, lon float8, fare int", rows=series(9000, "i/100., i/70., i"))
    query = "SELECT count(*), avg(fare) FROM t WHERE haversine(lat, lon, 45, 64.3) < 50"
    assert "Pushed Aggregates" in pushing.agree(query)
    assert db.rows(query)[0][0] > 10
    pushing.compile_for_gpu(query)


def test_a_call_outside_a_store_needs_no_gpu(either_compiler):
    define_row(either_compiler, "twice(int8) RETURNS int8 IMMUTABLE", "return 2 * arg1;")
    assert either_compiler.value(f"SELECT sum(twice(i)) FROM ({series(1000)}) AS s") == 1_001_000


def test_each_type_passes_through(pushing):
    values = {
        "bool": "true",
        "int2": "-32768",
        "int4": "-2147483648",
        "int8": "-9223372036854775808",
        "float4": "1e-45",
        "float8": "-0",
        "date": "-infinity",
        "timestamp": "1999-12-31 23:59:59.999999",
        "timestamptz": "infinity",
    }
    pushing.store.run("SET check_function_bodies = off")
    for name in values:
        define_row(pushing.store, f"same(x {name}) RETURNS {name} IMMUTABLE STRICT", "return x;")
    row = ", ".join(f"'{value}'::{name}" for name, value in values.items())
    pushing.create("t", ", ".join(f"c_{name} {name}" for name in values), rows=f"VALUES ({row})")
    query = f"SELECT ROW({', '.join(f'same(c_{name})' for name in values)})::text FROM t"
    assert len(pushing.agree(query)["Pushed Outputs"]) == len(values)
    assert pushing.store.value(query) == pushing.heap.value("SELECT t::text FROM t")
    pushing.compile_for_gpu(query)


def test_nulls_and_errors(pushing):
    db = pushing.store
    define_row(
        db,
        "f(x int, unchecked int) RETURNS int2 IMMUTABLE",
        """
        if (plcuda::is_null(x)) return -1;
        if (x == 1) return plcuda::null;
        if (x == 2) plcuda::error("%d is not allowed, nor is %s", x, "100%");
        assert(x != 3);
        if (x == 4) return 1e9;
        if (x != 5) return x + unchecked;
        """,
    )
    pushing.create("t", "id int, x int, y int", rows=series(7, "i, nullif(i, 6), nullif(0, i - 7)"))
    query = "SELECT f(x, y) FROM t WHERE id = {}"
    for id, result in [(1, None), (5, None), (6, -1)]:
        pushing.agree(query.format(id))
        assert db.value(query.format(id)) == result
    for id, message in [
        (2, "2 is not allowed, nor is 100%"),
        (3, "assertion failed: x != 3"),
        (4, "the result 1e+09 is out of range for its type"),
        (7, "unchecked"),
    ]:
        assert message in pushing.fail_alike(query.format(id))
        assert message in pushing.fail_alike(f"SELECT sum(f(x, y)) FROM t WHERE id = {id}")
    pushing.compile_for_gpu(query.format(0))


def test_a_time_out_of_range_is_an_error(pushing):
    define_row(pushing.store, "day(n int) RETURNS date IMMUTABLE STRICT", "return n;")
    pushing.create("t", "n int", rows="VALUES (1), (2147483646)")
    pushing.agree("SELECT day(n) FROM t WHERE n < 2")
    assert "date" in pushing.fail_alike("SELECT day(n) FROM t WHERE n < 2147483647")


def test_two_functions_in_a_kernel_keep_their_names_apart(pushing):
    for name, factor in [("double_it", 2), ("triple_it", 3)]:
        define_row(
            pushing.store,
            f"{name}(row_ int) RETURNS int IMMUTABLE STRICT",
            "return scale(row_);",
            f"#define Shape {factor}\nconstexpr int table[] = {{Shape}};\n"
            "int scale(int x) { return x * table[0]; }",
        )
    pushing.create("t", "x int", rows=series(4))
    query = "SELECT sum(double_it(x)), sum(triple_it(double_it(x))) FROM t"
    pushing.agree(query)
    assert pushing.store.rows(query) == [(20, 60)]
    pushing.compile_for_gpu(query)


def test_a_macro_that_one_function_changes_is_whole_for_the_next(pushing):
    decls = {
        "guarded": "#ifndef M_PI\n#define M_PI 3\n#endif",
        "redefined": "#undef M_PI\n#define M_PI 3\n#undef M_E",
        "plain": "static_assert(M_E > 2);",
    }
    for name, decl in decls.items():
        define_row(
            pushing.store, f"{name}(x int) RETURNS float8 IMMUTABLE", "return x * M_PI;", decl
        )
    pushing.create("t", "x int", rows=series(1))
    query = "SELECT guarded(x), redefined(x), plain(x) FROM t"
    pushing.agree(query)
    assert pushing.store.rows(query) == [(math.pi, 3, math.pi)]
    pushing.compile_for_gpu(query)


SAME_TYPE = """
template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
"""


@pytest.mark.toolkit
def test_nvrtc_has_the_constants_of_the_c_library(db):
    """Ours are compared with the real ones by g++, and then used under NVRTC."""
    header = (PROJECT / "include/plcuda/row/macros.h").read_text()
    constants = re.findall(r"^#define ([A-Z]\w+) (.+)$", header, re.MULTILINE)
    assert len(constants) > 50
    checks = [
        f"static_assert(same<decltype({name}), decltype({ours})>);"
        f"static_assert({name} {'!=' if name == 'NAN' else '=='} {ours});"
        for name, ours in constants
    ]
    define_row(
        db.use_device("gpu"),
        "f() RETURNS real IMMUTABLE",
        "return NAN;",
        SAME_TYPE + "\n".join(checks),
    )
    assert math.isnan(db.value("SELECT f()"))


@pytest.mark.toolkit
def test_both_compilers_do_maths_in_the_same_precision(db):
    functions = {
        1: "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor "
        "lgamma log log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc",
        2: "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
        3: "fma",
    }
    checks = ["static_assert(std::max(1, 2) == 2 && std::min(1., 2.) == 1);"]
    for arity, names in functions.items():
        for types in itertools.product(
            ["int16_t", "int", "int64_t", "float", "double"], repeat=arity
        ):
            result = "float" if set(types) == {"float"} else "double"
            arguments = ", ".join(f"{each}()" for each in types)
            checks += [
                f"static_assert(same<decltype({scope}{name}({arguments})), {result}>);"
                for name, scope in itertools.product(names.split(), ["", "std::"])
            ]
    code = "return isnan(n) ? ldexp(n, 1) : pow(x, n);"
    signature = "f(x real, n int) RETURNS float8 IMMUTABLE"
    define_row(db.use_device("gpu"), signature, code, SAME_TYPE + "\n".join(checks))
    assert db.value("SELECT f(2, 200)") == 2.0**200


def test_an_output_is_not_computed_for_a_row_that_postgres_rejects(pushing):
    db = pushing.store
    define_row(db, "share(n int) RETURNS int IMMUTABLE", "return 100 / n;")
    pushing.create("t", "n int, note text", rows=series(9, "i % 3, (i % 3)::text"))
    query = "SELECT share(n * 2) FROM t WHERE note <> '0'"
    assert pushing.agree(query)["Pushed Outputs"] == ["(n * 2)"]
    assert db.notices == []


def test_a_product_is_rounded_before_it_is_added(pushing):
    signature = "f(x float8) RETURNS float8 IMMUTABLE STRICT"
    define_row(pushing.store, signature, "return x * x - 1;")
    pushing.create("t", "x float8", rows=f"VALUES ({1 + 2**-30!r})")
    query = "SELECT f(x), x * x - 1 FROM t"
    pushing.agree(query)
    assert pushing.store.rows(query) == [(2**-29, 2**-29)]


def test_a_prepared_query_follows_its_function(pushing):
    db = pushing.store
    define_row(db, "f(x int) RETURNS int IMMUTABLE", "return x;")
    pushing.create("t", "x int", rows=series(3))
    db.run("PREPARE q AS SELECT sum(f(x)) FROM t")
    assert db.value("EXECUTE q") == 6
    define_row(db, "f(x int) RETURNS int IMMUTABLE", "return -x;")
    assert db.value("EXECUTE q") == -6
    assert pushed(db, "EXECUTE q")

    db.run("ALTER FUNCTION f VOLATILE")
    assert db.value("EXECUTE q") == -6
    assert not pushed(db, "EXECUTE q")


def test_what_keeps_a_function_off_the_device(cpu):
    cpu.run("SET plcuda.pushdown_min_rows = 1; CREATE DOMAIN small AS int CHECK (VALUE < 3)")
    cpu.run("CREATE FOREIGN TABLE t (x int) SERVER gstore_fdw; INSERT INTO t VALUES (1), (3)")
    define_row(cpu, "f(x int) RETURNS int", "return x;")
    assert cpu.notices == ["a volatile row function never runs on the device"]
    define_row(cpu, "g(x int) RETURNS small IMMUTABLE", "return x;")
    assert not pushed(cpu, "SELECT f(x), g(x) FROM t")
    assert cpu.error("SELECT g(x) FROM t").sqlstate == "23514"


@pytest.mark.parametrize(
    ("signature", "code", "decl", "message"),
    [
        ("f(text) RETURNS int", "return 1;", "", "must take only scalars"),
        ("f(int[]) RETURNS int", "return 1;", "", "must take only scalars"),
        ("f(int) RETURNS SETOF int", "return 1;", "", "must return one scalar"),
        ("f(int, OUT a int, OUT b int)", "return 1;", "", "must return one scalar"),
        ("f(int) RETURNS int", "return 1;", "#include <stdio.h>", "cannot include files"),
        ("f(int) RETURNS int", "return missing;", "", "missing"),
        ("f(int) RETURNS int", "static int calls; return ++calls;", "", "static"),
    ],
)
def test_mistakes_are_refused_at_creation(db, signature, code, decl, message):
    with pytest.raises(Exception, match=message):
        define_row(db.use_device("cpu"), f"{signature} IMMUTABLE", code, decl)


@pytest.mark.toolkit
def test_what_a_gpu_cannot_run_is_refused_at_creation(db):
    with pytest.raises(Exception, match=r"(?s)could not compile.*exception"):
        define_row(db.use_device("gpu"), "f(int) RETURNS int IMMUTABLE", "throw 1;")


def test_a_crash_or_an_endless_loop_costs_one_statement(connect):
    db = connect().use_device("cpu")
    define_row(
        db,
        "f(x int8) RETURNS int IMMUTABLE STRICT",
        "for (volatile int64_t y = x; y == 2;) {}\n"
        "return x == 3 ? *reinterpret_cast<volatile int*>(x) : 1;",
    )
    db.run("CREATE FOREIGN TABLE t (x int8) SERVER gstore_fdw; INSERT INTO t VALUES (1), (2), (3)")
    query = "SELECT sum(f(x)) FROM t WHERE x = {}"
    for min_rows in [1, 100]:
        db.run(f"SET plcuda.pushdown_min_rows = {min_rows}")
        assert db.error(query.format(3)).sqlstate == "38000"
        assert db.value(query.format(1)) == 1
        assert db.error("SET statement_timeout = 300; " + query.format(2)).sqlstate == "57014"
        assert db.value(query.format(1)) == 1
