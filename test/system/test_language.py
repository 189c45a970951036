"""Directives, compile errors, helpers and the classic names, with a compiler at hand."""

import re

import psycopg
import pytest
from support import dump_and_restore, program

from tools.cluster import PROJECT

RETURN_ONE = program("return 1;")


def define_error(db, signature, body):
    with pytest.raises(psycopg.Error) as raised:
        db.define_body(signature, body)
    return raised.value


def sql_helper(db, name, result, expression, arguments="int"):
    db.run(
        f"CREATE OR REPLACE FUNCTION {name}({arguments}) RETURNS {result} LANGUAGE sql "
        f"AS $helper$ SELECT {expression} $helper$"
    )


def test_a_body_as_people_type_it(db, either_compiler):
    lines = [
        "\ufeff// A comment, then a blank line.",
        "",
        "  /* #plcuda_begin",
        "#plcuda_prep */",
        "\t#plcuda_begin   // it's the host code",
        '  const char* text = R"x(',
        "#plcuda_end",
        ')x";',
        "  return strlen(text) + bonus + 1'000;",
        "  #  plcuda_decl /* declarations may come second,",
        "                    and need no #plcuda_end */",
        "const int bonus = 100;",
    ]
    db.define_body("f() RETURNS int", "\r\n".join(lines))
    assert db.value("SELECT f()") == 1100 + len("\n#plcuda_end\n")


@pytest.mark.parametrize(
    "body, words",
    [
        ("\n#plcuda_decl\n\nint x = nope;\n#plcuda_begin\n", "line 4 of function body: .*nope"),
        ("#plcuda_begin\r\n#plcuda_library m\r\n\r\nreturn nope;", "line 4 of function body"),
        ("#plcuda_decl\n#include <nope.h>\n#plcuda_begin", "line 2 of function body: nope.h"),
        ("#plcuda_begin\n{ return 1;\n#plcuda_end", "expected (a )?.}"),
        ("#plcuda_begin\nreturn 1\n\n#plcuda_end", "line [24] of function body: expected (a )?.;"),
        ("#plcuda_decl\nint g();\n#plcuda_begin\nreturn g();", "undefined reference to `g"),
        ("#plcuda_library nope\n#plcuda_begin", "cannot find -lnope"),
        (
            "#plcuda_decl\nSTATIC_INLINE(void) wait() { __syncthreads(); }\n#plcuda_begin\nnope;",
            "line 4 of function body",
        ),
        (
            "#plcuda_decl\n__global__ void k(int) {}\n#plcuda_begin\nk\n<<<1,\n1>>>\n(1);\nnope;",
            "line 8 of function body",
        ),
        (
            "#plcuda_decl\n__global__ void k() {}\n#plcuda_begin\nk<<<1, 1>>();",
            "line 4 of function",
        ),
    ],
)
def test_compile_errors_name_the_users_line(db, either_compiler, body, words):
    error = define_error(db, "f() RETURNS int", body)
    assert re.search(words, error.diag.message_primary)
    assert db.value("SELECT to_regproc('f')") is None


def test_a_missing_return_draws_a_warning(db, either_compiler):
    db.define(
        "f() RETURNS int",
        "return 1;",
        "__device__ int g(int n) { if (n) return 1; } __global__ void k(int* p) { *p = g(*p); }",
    )
    (warning,) = db.notices
    assert warning.startswith("line 3 of function body: ")


@pytest.mark.toolkit
def test_device_code_that_calls_a_host_function_draws_a_warning(db):
    db.use_device("gpu")
    decl = """float square(float x) { return x * x; }
              STATIC_INLINE(float) distance(float a, float b) { return square(a - b); }
              __global__ void k(float* x) { *x = distance(*x, 1); }"""
    for _ in ("compiled", "cached"):
        db.notices.clear()
        db.define("f() RETURNS int", "return 1;", decl)
        (warning,) = db.notices
        assert warning.startswith("line 4 of function body: calling a __host__ function")


@pytest.mark.toolkit
def test_host_code_that_reaches_a_device_function_is_an_error(db):
    db.use_device("gpu")
    decl = """DEVICE_FUNCTION(int) square(int x) { return x * x; }
              template <class T> STATIC_INLINE(T) distance(T a, T b) { return square(a - b); }"""
    db.define("f(int) RETURNS int", "if (arg1) return distance(arg1, 1); std::exit(1);", decl)
    assert "host code called a device function" in str(db.error("SELECT f(3)"))
    assert db.value("SELECT f(0)") is None


@pytest.mark.parametrize(
    "decl, code",
    [
        ("#define UP_TO(f) \\\n offsetof(VectorTypeInt, f)", "return UP_TO(values[arg1]);"),
        ("#define N 8\nenum { L = offsetof(VectorTypeInt, values[N]) };", "return L;"),
    ],
)
def test_offsetof_behind_macros(db, either_compiler, decl, code):
    db.define("f(int) RETURNS int", code, decl)
    assert db.value("SELECT f(8)") == 56


def test_eexit_names_the_users_line(db):
    db.define_body("f() RETURNS int", '\n\n#plcuda_begin\n\nEEXIT("stop\\n");')
    error = db.error("SELECT f()")
    assert error.diag.message_primary == "stop"
    assert error.diag.message_detail == "Raised at line 5 of function body."


def test_without_checked_bodies_errors_wait_for_the_call(db):
    db.run("SET check_function_bodies = off")
    db.define("f() RETURNS int", "return nope;")
    assert "could not compile" in str(db.error("SELECT f()"))


def test_replacing_a_function_reaches_every_connection(db, connect):
    other = connect()
    db.define("f() RETURNS int", "return 1;")
    other.run("PREPARE call AS SELECT f()")
    assert other.value("EXECUTE call") == 1
    db.run("BEGIN")
    db.define("f() RETURNS int", "return 2;")
    assert (db.value("SELECT f()"), other.value("EXECUTE call")) == (2, 1)
    db.run("ROLLBACK")
    assert db.value("SELECT f()") == 1
    db.define("f() RETURNS int", "return 2;")
    assert other.value("EXECUTE call") == 2


def test_the_classic_names(db, idle_kernels):
    db.define_body(
        "f(real[], int[]) RETURNS int", (PROJECT / "test/system/classic_names.cuda").read_text()
    )
    assert db.value("SELECT f('{{1,2,3},{4,5,6}}', '{7,NULL,9}')") == 0


def test_dump_and_restore(db, cluster):
    db.run("CREATE DATABASE original")
    db.run("CREATE DATABASE restored")
    with cluster.connect("original") as original:
        original.execute("CREATE SCHEMA gpu; CREATE EXTENSION plcuda SCHEMA gpu")
        original.execute(f"CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS $${RETURN_ONE}$$")
    dump_and_restore(cluster, "original", "restored")
    with cluster.connect("restored") as restored:
        assert restored.execute("SELECT f()").fetchall() == [(1,)]


def test_includes_follow_the_arguments_and_may_hold_directives(db):
    sql_helper(db, '"Inner part"', "text", "'return ' || $1 % 2 || ' + 10 * arg1;'")
    sql_helper(db, "allowed", "bool", "$1 < 9")
    outer = f'#plcuda_sanity_check allowed\n#plcuda_begin\n#plcuda_include {db.schema}."Inner part"'
    sql_helper(db, "whole", "text", f"'{outer}'")
    db.define_body("f(int) RETURNS int", "#plcuda_include WHOLE")
    assert db.rows("SELECT f(i) FROM generate_series(1, 4) i") == [(11,), (20,), (31,), (40,)]
    assert "sanity check" in str(db.error("SELECT f(9)"))
    sql_helper(db, '"Inner part"', "text", "E'\\n\\nreturn nope;'")
    assert "line 3 of text included by Inner_part" in str(db.error("SELECT f(1)"))


def test_helpers_can_be_plcuda_functions(db):
    db.define("even(int) RETURNS bool", "return arg1 % 2 == 0;")
    db.define("f(int) RETURNS int", "return arg1;", directives="#plcuda_sanity_check even")
    assert db.value("SELECT f(2)") == 2
    assert db.error("SELECT f(3)").sqlstate == "22023"
    db.define(
        "even(int) RETURNS bool", "return arg1 % 2 == 0;", directives="#plcuda_sanity_check even"
    )
    assert "stack depth limit" in str(db.error("SELECT f(2)"))


def test_a_caller_cannot_redirect_a_helper_or_what_it_calls(db, connect):
    sql_helper(db, "answer", "text", "'return 1;'", "")
    sql_helper(db, "code", "text", "answer()", "")
    db.define("f() RETURNS int", "#plcuda_include code")
    db.run("CREATE ROLE caller LOGIN; CREATE SCHEMA AUTHORIZATION caller")
    caller = connect(user="caller")
    path = f"caller, {db.schema}"
    caller.run(f"SET search_path = {path}")
    sql_helper(caller, "answer", "text", "'return 666;'", "")
    sql_helper(caller, "code", "text", "'return 666;'", "")
    assert caller.value("SELECT f()") == 1
    assert caller.value("SHOW search_path") == path

    db.run("ALTER FUNCTION code OWNER TO caller")
    assert caller.error("SELECT f()").sqlstate == "42501"
