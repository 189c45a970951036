"""The limits of docs/limits.md that no test of their feature reaches, at and past each."""

import pytest
from pushed_queries import pushed
from stores import create_store, series

SOURCE_BYTES = 16 << 20
SOURCE_LINES = 500_000
DIRECTIVE_BYTES = 64 << 10

# A body with an include is compiled only when it is called.
HEAD = "#plcuda_begin\n#plcuda_include code\n"


@pytest.fixture
def author(db):
    db.run("CREATE FUNCTION code() RETURNS text RETURN 'return 1;'")
    return db


def assert_refused(error, words):
    assert error.sqlstate == "54000" and words in str(error)


def creation(body, result="int"):
    return f"CREATE OR REPLACE FUNCTION f() RETURNS {result} LANGUAGE plcuda AS $${body}$$"


def test_the_size_of_a_body(author):
    body = HEAD.ljust(SOURCE_BYTES)
    author.run(creation(body))
    assert_refused(author.error(creation(body + " ")), "16 MB")


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\n"])
def test_the_lines_of_a_body(author, ending):
    body = HEAD + ending * (SOURCE_LINES - 2)
    author.run(creation(body))
    assert_refused(author.error(creation(body + ";")), "500000 lines")


def test_included_text_counts_toward_both(db):
    db.run("CREATE FUNCTION code(filler text, n int) RETURNS text RETURN repeat(filler, n)")
    body = HEAD + "return 1;"
    db.define_body("f(text, int) RETURNS int", body)
    room = SOURCE_BYTES - len(body)
    assert db.value("SELECT f(' ', %s)", room) == 1
    assert_refused(db.error("SELECT f(' ', %s)", room + 1), "too long")
    assert_refused(db.error("SELECT f(E'\\n', %s)", SOURCE_LINES - 2), "too long")


def test_the_size_of_the_directives(author):
    def body(size):
        return HEAD + "#plcuda_library" + "m".rjust(size - len(HEAD) + 2 - len("#plcuda_library"))

    author.run(creation(body(DIRECTIVE_BYTES)))
    error = author.error(creation(body(DIRECTIVE_BYTES + 1)))
    assert_refused(error, "line 3 of function body: too many directives")


def test_the_columns_of_a_result(author):
    def table(width):
        return f"TABLE ({', '.join(f'c{i} int' for i in range(width))})"

    assert_refused(author.error(creation(HEAD, table(1601))), "at most 1600 columns")
    author.run(creation(HEAD, table(1600)))


def test_the_arguments_of_an_asynchronous_call(db):
    submit = "SELECT plcuda.submit('missing', VARIADIC array_fill(1, ARRAY[%s::int]))"
    assert db.error(submit, 100).sqlstate == "42883"
    assert_refused(db.error(submit, 101), "at most 100 arguments")


def test_a_macro_that_repeats_a_declaration(db):
    macros = [f"#define M{n} " + f"M{n - 1} " * 10 for n in range(1, 6)]
    body = "\n".join(["#plcuda_decl", "#define M0 __global__", *macros, "M5", "#plcuda_begin"])
    assert_refused(db.use_device("cpu").error(creation(body)), "too complex")


def either(terms):
    return "SELECT count(*) FROM t WHERE " + " OR ".join(terms)


QUERIES = {
    "columns": (64, lambda n: either(f"c{i} = c0" for i in range(n))),
    "results": (64, lambda n: f"SELECT {', '.join(f'sum(c0 + {i})' for i in range(n))} FROM t"),
    "constants": (192, lambda n: "SELECT sum(c0" + " + 1" * n + ") FROM t"),
    "operations": (500, lambda n: "SELECT sum(" + "@ " * (n - 1) + "c0) FROM t"),
}


@pytest.mark.parametrize("limit", QUERIES)
def test_postgres_takes_a_query_that_is_too_large_for_a_kernel(db, limit):
    most, query = QUERIES[limit]
    columns = ", ".join(f"c{i} int" for i in range(65))
    create_store(db, "t", columns, rows=series(3))
    db.run("SET plcuda.pushdown_min_rows = 1")
    assert "Pushed Aggregates" in pushed(db, query(most))
    assert "Pushed Aggregates" not in pushed(db, query(most + 1))
