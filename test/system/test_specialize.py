"""#plcuda_specialize: arguments that become constants, with a build for each value."""

import math

import pytest
from toolkits import Toolkit

from tools.toolkit import real_nvcc


@pytest.fixture
def host(db):
    """For functions that launch nothing: g++ alone builds them soonest."""
    return db.use_device("cpu")


def test_a_scalar_and_a_width_are_constants_everywhere(device):
    device.define(
        "powers(m int[], k int) RETURNS int[]",
        """
        static_assert(m.width() == m_width && sizeof(Row) == m.width() * sizeof(int));
        auto sums = plcuda::make_array<int>(m.height());
        auto in = m.device();
        auto out = sums.device();
        plcuda::for_each(in.height(), [=] __device__ (size_t row) {
          int terms[in.width()];
          #pragma unroll
          for (size_t i = 0; i < in.width(); i++) terms[i] = power<k>(in(row, i));
          for (int term : terms) out[row] += term;
        });
        return sums;
        """,
        """
        using Row = int[m_width];
        static_assert(k >= 0);
        template <int N> __device__ int power(int x) {
          if constexpr (N == 0) return 1; else return x * power<N - 1>(x);
        }
        """,
        "#plcuda_specialize k, m.width",
    )
    calls = "('{{1,2},{3,4}}'::int[], 2), ('{{1,2,3}}', 3), ('{{5,6},{7,8},{0,1}}', 2)"
    assert device.rows(f"SELECT powers(m, k) FROM (VALUES {calls}) AS calls (m, k)") == [
        ([5, 25],),
        ([36],),
        ([61, 113, 1],),
    ]


def test_both_extents_of_a_matrix_that_lies_by_columns(device):
    device.define(
        "transposed(m int[]) RETURNS int[]",
        """
        static_assert(m.height() == 2 && m_height == 2 && m.width() == 3);
        auto result = plcuda::make_matrix<int>(m.width(), m.height());
        auto in = m.device(plcuda::allow_nulls);
        auto out = result.device();
        plcuda::for_each(in.width(), [=] __device__ (size_t column) {
          static_assert(in.height() == 2 && in.width() == 3);
          for (size_t row = 0; row < in.height(); row++) out(column, row) = in(row, column);
        });
        return result;
        """,
        directives="#plcuda_matrix_order column\n#plcuda_specialize m.height, m.width",
    )
    assert device.value("SELECT transposed('{{1,2,3},{4,5,6}}')") == [[1, 4], [2, 5], [3, 6]]
    assert device.value("SELECT transposed('{{{1,2,3}},{{4,5,6}}}')") == [[1, 4], [2, 5], [3, 6]]


def test_every_value_becomes_the_same_constant(either_compiler):
    names = ["flag", "small", "medium", "large", "narrow", "wide", "day"]
    either_compiler.define(
        """same(flag bool, small smallint, medium int, large bigint, narrow real, wide float8,
                day date) RETURNS int""",
        "\n".join(
            f"""constexpr auto constant{n} = {name};
                static_assert(sizeof constant{n} == sizeof arg{n});
                if (memcmp(&constant{n}, &arg{n}, sizeof arg{n})) return {n};"""
            for n, name in enumerate(names, 1)
        )
        + "\nreturn 0;",
        directives=f"#plcuda_specialize {', '.join(names)}",
    )
    for values in [
        (True, -(2**15), -(2**31), -(2**63), math.nan, -math.inf, "-infinity"),
        (False, 2**15 - 1, 2**31 - 1, 2**63 - 1, -0.0, 5e-324, "1999-12-31"),
        (True, 0, -1, 2**32, 0.1, math.nan, "2026-01-01"),
    ]:
        assert (
            either_compiler.value(f"SELECT same({', '.join(['%s'] * 7)})", *map(str, values)) == 0
        )


def test_each_value_has_its_own_state_until_the_function_is_replaced(host):
    def define():
        directives = "#plcuda_persistent\n#plcuda_specialize k, k"
        host.define("f(k int) RETURNS int", "static int n = k; return ++n;", "", directives)

    define()
    query = "SELECT array_agg(f(k)) FROM unnest('{10,20,10,10,20}'::int[]) AS k"
    assert host.value(query) == [11, 21, 12, 13, 22]
    assert host.value(query) == [14, 23, 15, 16, 24]
    define()
    assert host.value(query) == [11, 21, 12, 13, 22]


def test_a_value_that_does_not_compile_spoils_no_other(host):
    code = 'static_assert(k % 2 == 0, "k must be even"); return k;'
    host.define("f(k int) RETURNS int", code, directives="#plcuda_specialize k")
    error = host.error("SELECT f(3)")
    assert error.sqlstate == "42601" and "k must be even" in str(error)
    assert host.value("SELECT f(4)") == 4


@pytest.mark.parametrize("arguments, name", [("NULL, '{1}'", '"k"'), ("1, NULL", '"m"')])
def test_a_null_is_an_error(host, arguments, name):
    host.define("f(k int, m real[]) RETURNS int", "return k;", "", "#plcuda_specialize k, m.width")
    error = host.error(f"SELECT f({arguments})")
    assert error.sqlstate == "22004" and name in str(error)


@pytest.mark.parametrize(
    "names, sqlstate",
    [
        *[(names, "42601") for names in ["", "k,", "k k", "m.depth", "m."]],
        *[(names, "42804") for names in ["k.width", "m", "t", "t.width"]],
        ("nope", "42704"),
    ],
)
def test_what_cannot_be_a_constant_is_refused_at_creation(host, names, sqlstate):
    error = host.error(
        f"""CREATE FUNCTION f(k int, m real[], t text) RETURNS int LANGUAGE plcuda AS $$
            #plcuda_specialize {names}
            #plcuda_begin
            return 1;
            #plcuda_end
            $$"""
    )
    assert error.sqlstate == sqlstate and "#plcuda_specialize" in str(error)


# Builds once, and hands out the same files from then on.
HASTY_COMPILER = """
case "$*" in *--compile\\ *) ;; *) exec {nvcc} "$@";; esac
[ -d "{built}" ] || {{ {nvcc} "$@" && mkdir "{built}" && cp *.o *.d *.cubin "{built}"; exit; }}
exec cp "{built}"/* .
"""


@pytest.mark.toolkit
def test_builds_are_cached_and_bounded(db, connect, cluster):
    built = cluster.home / db.schema / "built"
    script = HASTY_COMPILER.format(nvcc=real_nvcc(), built=built)
    toolkit = Toolkit(cluster, db.schema, script).use_in(db)
    db.define("f(k int, x int) RETURNS int", "return x;", directives="#plcuda_specialize k")
    query = "SELECT sum(f(i % 32, i)) FROM generate_series(1, 100) AS i"
    assert db.value(query) == 5050
    assert len(toolkit.compiles) == 32

    error = db.error("SELECT f(32, 0)")
    assert error.sqlstate == "54000" and "32" in str(error)
    assert db.value(query) == 5050

    other = connect()
    toolkit.use_in(other)
    assert other.value("SELECT f(5, 1) + f(32, 1)") == 2
    assert len(toolkit.compiles) == 33
