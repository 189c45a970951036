"""Each operation, and random queries, on edge values: the device must answer as PostgreSQL does."""

import itertools
import math
import random
import re

import psycopg
import pytest
from pushed_queries import define_row, pushed

FLOATS = "NaN Infinity -Infinity 0 -0 1 -1 0.5 2.5 -3.5"
EDGES = {
    "bool": "true false",
    "int2": "0 1 -1 2 -7 181 182 32767 -32768",
    "int4": "0 1 -1 2 -7 32768 46341 16777217 2147483647 -2147483648",
    "int8": "0 1 -1 2 -7 2147483648 3037000500 9007199254740993 9223372036854775807 "
    "-9223372036854775808",
    "float4": f"{FLOATS} 32767.5 2147483648 3.4028235e38 1e-45",
    "float8": f"{FLOATS} -2147483648.5 9223372036854775808 1.7976931348623157e308 5e-324",
    "date": "infinity -infinity 2000-01-01 1999-12-31 4714-11-24BC 294277-01-01 5874897-12-31",
    "timestamp": "infinity -infinity 2000-01-01 1999-12-31T23:59:59.999999 4714-11-24BC "
    "294276-12-31T23:59:59.999999",
    "timestamptz": "infinity -infinity 2000-01-01 1999-12-31T23:59:59.999999 2024-03-31T01:30",
}
VALUES = {type_name: [*edges.split(), None] for type_name, edges in EDGES.items()}
INTEGERS = ["int2", "int4", "int8"]
NUMBERS = [*INTEGERS, "float4", "float8"]
SIDE = max(map(len, VALUES.values()))

# A compile takes a second, so one kernel holds this many expressions. The rows are repeated for
# each, and it is evaluated only on its own.
BATCH = 40

# It reads on after each row that fails.
OUTCOMES = """
CREATE FUNCTION outcomes(query text) RETURNS TABLE (id int, value text, error text) AS $$
DECLARE
  rows refcursor;
  next int := 0;
BEGIN
  LOOP
    BEGIN
      OPEN rows FOR EXECUTE query || ' AND id >= $1' USING next;
      LOOP
        FETCH rows INTO id, value;
        EXIT WHEN NOT found;
        next := id + 1;
        RETURN NEXT;
      END LOOP;
      CLOSE rows;
      RETURN;
    EXCEPTION WHEN data_exception OR external_routine_exception THEN
      RETURN QUERY SELECT next, NULL, sqlstate || ' ' || sqlerrm;
      next := next + 1;
    END;
  END LOOP;
END $$ LANGUAGE plpgsql
"""


def literal(value, type_name):
    return f"NULL::{type_name}" if value is None else f"'{value}'::{type_name}"


def create_edges(twins, choose):
    """Columns a_TYPE and b_TYPE. `choose` gives the pair for a row's number and a type's values."""
    columns = ", ".join(f"{side}_{name} {name}" for name in VALUES for side in "ab")
    rows = ", ".join(
        f"({id}, "
        + ", ".join(literal(v, name) for name, values in VALUES.items() for v in choose(id, values))
        + ")"
        for id in range(SIDE * SIDE)
    )
    twins.store.run(OUTCOMES)
    twins.create(
        "t",
        f"turn int, id int, {columns}",
        rows=f"SELECT * FROM generate_series(0, {BATCH - 1}), (VALUES {rows}) v ORDER BY 1, 2",
    )
    twins.heap.run("CREATE INDEX ON t (turn, id); SET enable_bitmapscan = off")


def every_pair(id, values):
    return values[id // SIDE % len(values)], values[id % SIDE % len(values)]


def compare_row_by_row(twins, expressions, are_alike=None, batch=BATCH):
    """Returns how many rows gave values, and how many errors."""
    values = errors = 0
    for start in range(0, len(expressions), batch):
        chosen = list(enumerate(expressions[start : start + batch]))
        outputs = ", ".join(f"CASE WHEN turn = {turn} THEN {each} END" for turn, each in chosen)
        scan = f"SELECT id, concat({outputs}) FROM t WHERE turn = "
        assert len(pushed(twins.store, scan + "0")["Pushed Outputs"]) == len(chosen), outputs
        for turn, expression in chosen:
            alone = f"SELECT id, concat({expression}) FROM t WHERE turn = {turn}"
            expected = twins.heap.rows("SELECT * FROM outcomes(%s)", alone)
            actual = twins.store.rows("SELECT * FROM outcomes(%s)", f"{scan}{turn}")
            for theirs, ours in zip(expected, actual, strict=True):
                assert ours == theirs or (are_alike and are_alike(ours, theirs)), expression
            sound = [id for id, _, error in expected if not error]
            values, errors = values + len(sound), errors + len(expected) - len(sound)
            if not expression.startswith(("exp", "power")):  # Near their limits they defer.
                query = f"{scan}{turn} AND id = ANY (ARRAY{sound}::int[])"
                twins.require_device(query)
        twins.compile_for_gpu(f"{scan}-1")
    return values, errors


def test_every_operator_and_cast(pushing):
    create_edges(pushing, every_pair)
    operators = pushing.heap.rows(
        """
        SELECT CASE WHEN l.typname IS NULL THEN '' ELSE 'a_' || l.typname END || ' ' || oprname
               || ' b_' || r.typname
        FROM pg_operator LEFT JOIN pg_type l ON l.oid = oprleft
        JOIN pg_type r ON r.oid = oprright JOIN pg_type result ON result.oid = oprresult
        WHERE ARRAY[coalesce(l.typname, r.typname), r.typname, result.typname]::text[] <@ %s
          AND oprname NOT IN ('<<', '>>', '^', '||/')
          AND (l.typname = 'timestamptz') IS NOT DISTINCT FROM
              CASE WHEN l.typname IS NOT NULL THEN r.typname = 'timestamptz' END
        ORDER BY 1
        """,
        list(EDGES),
    )
    casts = [*itertools.permutations(NUMBERS, 2), ("bool", "int4"), ("int4", "bool")]
    casts += itertools.permutations(["date", "timestamp"])
    functions = [
        f"{name}(a_float8)" for name in ["round", "ceil", "floor", "trunc", "sign", "sqrt"]
    ]
    functions += ["degrees(a_float8)", "radians(a_float8)", "mod(a_int8, b_int8)", "abs(a_int2)"]
    functions += [f"isfinite(a_{name})" for name in ["date", "timestamp", "timestamptz"]]
    expressions = [each for (each,) in operators] + [f"a_{a}::{b}" for a, b in casts] + functions
    assert len(expressions) > 230

    values, errors = compare_row_by_row(pushing, expressions)
    assert values > 40_000 and errors > 1_000


def test_maths_functions_agree_but_for_their_last_bits(pushing):
    def are_close(ours, theirs):
        return (
            ours[1] and theirs[1] and math.isclose(float(ours[1]), float(theirs[1]), rel_tol=1e-14)
        )

    create_edges(pushing, every_pair)
    names = "cbrt exp ln log sin cos tan cot asin acos atan sinh cosh tanh asinh acosh atanh"
    expressions = [f"{name}(a_float8)" for name in names.split()]
    expressions += [
        "power(a_float8, b_float8)",
        "atan2(a_float8, b_float8)",
        "exp(a_int2 * -4.095::float8)",
    ]
    values, errors = compare_row_by_row(pushing, expressions, are_close)
    assert values and errors


class Expressions:
    """Random ones, of operations that IEEE 754 defines to the last bit."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def constant(self, type_name):
        return literal(self.pick(VALUES[type_name]), type_name)

    def column(self, type_name):
        return f"{self.pick('ab')}_{type_name}"

    def of(self, type_name, depth):
        """It has a column at every level, so the planner folds nothing away."""
        if depth == 0:
            return self.column(type_name)

        def part(of_type=type_name):
            return self.of(of_type, self.random.randrange(depth))

        def operand(of_type=type_name):
            if self.random.random() < 0.3:
                return literal(self.pick(VALUES[of_type][:-1]), of_type)
            return part(of_type)

        other = self.pick(list(EDGES))
        forms = [
            lambda: f"CASE WHEN {part('bool')} THEN {operand()} ELSE {part()} END",
            lambda: f"CASE {part(other)} WHEN {operand(other)} THEN {part()} END",
            lambda: f"coalesce({part()}, {operand()})",
            lambda: f"nullif({part()}, {operand()})",
            lambda: f"{self.pick(['least', 'greatest'])}({part()}, {operand()}, {part()})",
        ]
        if type_name in NUMBERS:
            signs = "+-*/%" if type_name in INTEGERS else "+-*/"
            forms += 4 * [lambda: f"{part()} {self.pick(signs)} {operand()}"]
            forms += [lambda: f"{part(self.pick(NUMBERS))}::{type_name}", lambda: f"-{part()}"]
        elif type_name == "date":
            forms += [lambda: f"{part()} + {operand('int4')}", lambda: f"{part('timestamp')}::date"]
        elif type_name == "bool":
            sign = self.pick(["=", "<>", "<", "<=", ">", ">="])
            items = ", ".join(self.constant(other) for _ in range(self.random.randint(2, 5)))
            maybe_not = self.pick(["", "NOT"])
            forms += 2 * [
                lambda: f"{part(other)} {sign} {operand(other)}",
                lambda: f"{part(self.pick(NUMBERS))} {sign} {operand(self.pick(NUMBERS))}",
                lambda: f"{maybe_not} ({part()} {self.pick(['AND', 'OR'])} {part()})",
                lambda: f"{part(other)} {maybe_not} IN ({items})",
                lambda: f"{part(other)} {sign} {self.pick(['ANY', 'ALL'])} (ARRAY[{items}])",
                lambda: f"{part(other)} IS {maybe_not} NULL",
                lambda: f"{part(other)} IS {maybe_not} DISTINCT FROM {operand(other)}",
                lambda: f"{part()} IS {maybe_not} {self.pick(['TRUE', 'FALSE', 'UNKNOWN'])}",
            ]
        if type_name == "int4":
            forms += [lambda: f"halve({part()})", lambda: f"first_given({part()}, {operand()})"]
        return f"({self.pick(forms)()})"

    def aggregate(self):
        """Floating-point sums depend on their order, so these add only whole numbers."""
        name = self.pick(["count", "sum", "avg", "min", "max"])
        if name in ["sum", "avg"]:
            argument = self.of(self.pick(INTEGERS), 1)
            argument = self.pick([argument, argument, f"({argument} % 1000)::{self.pick(NUMBERS)}"])
        else:
            argument = self.of(self.pick(list(EDGES)[1:]), 1)
        condition = self.pick(["", f" FILTER (WHERE {self.of('bool', 1)})"])
        return f"{name}({argument}){condition}"


@pytest.fixture
def random_expressions(pushing, seed):
    source = Expressions(seed)
    create_edges(pushing, lambda _, values: (source.pick(values), source.pick(values)))
    define_row(
        pushing.store,
        "halve(x int) RETURNS int IMMUTABLE STRICT",
        'if (x == -7) plcuda::error("%d is unlucky", x);\nif (x == 1) return plcuda::null;\n'
        "return x / 2;",
    )
    define_row(
        pushing.store,
        "first_given(x int, y int) RETURNS int IMMUTABLE",
        "return plcuda::is_null(x) ? y : x;",
    )
    return source


@pytest.mark.parametrize("seed", [1, 2])
def test_random_expressions(pushing, random_expressions):
    types = [*EDGES, "bool", "bool", "bool", "int4", "int4", "float8"] * 4
    expressions = [random_expressions.of(type_name, 3) for type_name in types]
    values, errors = compare_row_by_row(pushing, expressions, batch=20)
    assert values > 5 * errors > 0


def totals_or_error(db, query):
    """Which of the two zeros is the least depends on the order of the rows."""
    try:
        return re.sub(r"-0\b", "0", db.value(query))
    except psycopg.Error as error:
        return error.sqlstate, error.diag.message_primary


@pytest.mark.parametrize("seed", [3])
def test_random_aggregates(pushing, random_expressions):
    source, answered = random_expressions, []
    for _ in range(6):
        aggregates = ", ".join(source.aggregate() for _ in range(10))
        condition = f"({source.of('bool', 2)} OR {source.of('bool', 2)})"
        for size in [1, 2, 3, 5, 8, 30, 100] * 6:
            first = source.random.randrange(SIDE * SIDE)
            query = (
                f"SELECT ROW({aggregates})::text FROM t "
                f"WHERE turn = 0 AND id >= {first} AND id < {first + size} AND {condition}"
            )
            expected = totals_or_error(pushing.heap, query)
            assert totals_or_error(pushing.store, query) == expected, query
            answered.append(isinstance(expected, str))
            if answered[-1]:
                assert "Pushed Aggregates" in pushing.require_device(query)
                sound = query
        pushing.compile_for_gpu(sound.replace("turn = 0", "turn = -1"))
    assert answered.count(True) > 100 and answered.count(False) > 20
