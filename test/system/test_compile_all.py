"""plcuda.compile_all(), in databases that hold only the functions of the test."""

import psycopg
import pytest
from pushed_queries import define_row
from stores import empty_database
from support import dump_and_restore, in_background
from toolkits import Toolkit

from tools import processes


@pytest.fixture
def db(cluster):
    with empty_database(cluster) as db:
        db.run("CREATE EXTENSION plcuda; SET check_function_bodies = off")
        yield db.use_device("cpu")


def report(db):
    """For each function, `ok`, the SQLSTATE, and the rest as one text."""
    query = """SELECT function::oid::regproc::text, ok, sqlstate, concat(message, detail, hint)
               FROM plcuda.compile_all()"""
    return {name: tuple(rest) for name, *rest in db.rows(query)}


def verdicts(found):
    return {name: row[:2] for name, row in found.items()}


def test_it_finds_what_a_restore_has_broken_and_warms_the_cache(cluster, db):
    name = db.connection.info.dbname
    headers = cluster.make_directory(cluster.home / f"{name}_headers")
    (headers / "answer.h").write_text("constexpr int answer = 42;\n")
    own_path = f"SET plcuda.include_path = '{headers}'"
    db.run("""CREATE SCHEMA left_out;
              CREATE FUNCTION left_out.code() RETURNS text RETURN '';
              CREATE FUNCTION never_run() RETURNS text
              LANGUAGE plpgsql AS 'BEGIN RAISE ''ran''; END'""")
    db.define("lacks_header() RETURNS int", "return answer;", "#include <answer.h>")
    db.define(f"has_own_path() RETURNS int {own_path}", "return answer;", "#include <answer.h>")
    db.define("lacks_helper() RETURNS int", "#plcuda_include left_out.code")
    db.define("includes() RETURNS int", "#plcuda_include never_run")
    db.define("special(n int) RETURNS int", "return n;", directives="#plcuda_specialize n")
    db.define("needs_gpu() RETURNS int", "return 1;", "#include <cublas_v2.h>")
    db.define_body("malformed() RETURNS int", "#plcuda_nothing")
    define_row(db, "bad_row(x int) RETURNS int IMMUTABLE", "return lost(x);")

    with empty_database(cluster) as target:
        options = ["--exclude-schema=left_out"]
        dump_and_restore(cluster, name, target.connection.info.dbname, *options)
        found = report(target.use_device("cpu"))
        assert verdicts(found) == {
            "lacks_header": (False, "42601"),
            "has_own_path": (True, None),
            "lacks_helper": (False, "42883"),
            "includes": (None, None),
            "special": (None, None),
            "needs_gpu": (False, "0A000"),
            "malformed": (False, "42601"),
            "bad_row": (False, "42601"),
        }
        for function, words in [
            ("lacks_header", "answer.h"),
            ("lacks_helper", "left_out.code"),
            ("includes", "#plcuda_include"),
            ("special", "#plcuda_specialize"),
            ("bad_row", "lost"),
        ]:
            assert words in found[function][2]
        assert target.value("SHOW plcuda.include_path") == ""

        cache = cluster.data / "pgsql_tmp_plcuda"
        built = set(cache.iterdir())
        assert target.value("SELECT has_own_path()") == 42
        assert set(cache.iterdir()) == built


@pytest.mark.toolkit
def test_it_finds_what_another_toolkit_breaks(cluster, db):
    db.define("f() RETURNS int", "return 1;")
    define_row(db, "formula(x int) RETURNS int IMMUTABLE", "return x;")
    assert verdicts(report(db.use_device("gpu"))) == {"f": (True, None), "formula": (True, None)}

    db.run("CREATE EXTENSION plcuda_ml")
    toolkit = Toolkit(cluster, "upgraded", before="echo 'error: no longer supported'; exit 1")
    toolkit.libraries.unlink()  # NVRTC goes with them.
    toolkit.libraries.mkdir()
    (toolkit.libraries / "libcudart.so").touch()
    toolkit.use_in(db)
    found = report(db)
    assert {"f", "formula", "plcuda_ml.knn", "plcuda_ml.matmul"} < found.keys()
    assert {ok for ok, _, _ in found.values()} == {False}
    assert "no longer supported" in found["f"][2]
    assert "NVRTC" in found["formula"][2]


@pytest.mark.toolkit
def test_a_cancel_ends_it_and_leaves_the_session_as_it_was(cluster, db):
    toolkit = Toolkit(cluster, "slow", before="sleep 60")
    clauses = f"SET plcuda.device_type = gpu SET plcuda.cuda_home = '{toolkit.home}'"
    for name in ["first", "second"]:
        db.define(f"{name}() RETURNS int {clauses}", "return 1;")
    running = in_background(lambda: report(db))
    processes.wait_until(lambda: toolkit.compiles)
    db.connection.cancel()
    assert isinstance(running.exception(), psycopg.errors.QueryCanceled)
    assert (len(toolkit.compiles), db.value("SHOW plcuda.device_type")) == (1, "cpu")


def test_a_definers_clauses_have_its_owners_rights(db):
    db.define("f() RETURNS int SECURITY DEFINER SET plcuda.debug = off", "return 1;")
    db.define("g(n int) RETURNS int SECURITY DEFINER", "return n;", "", "#plcuda_specialize n")
    db.run("ALTER FUNCTION f OWNER TO pg_monitor; ALTER FUNCTION g OWNER TO pg_monitor; BEGIN")
    assert verdicts(report(db)) == {"f": (False, "42501"), "g": (None, None)}
    assert db.value("SELECT current_user = session_user")
    assert db.error("SELECT f()").sqlstate == "42501"


def test_a_grant_does_not_open_it(db):
    assert report(db) == {}
    db.run("GRANT EXECUTE ON FUNCTION plcuda.compile_all TO pg_monitor; SET ROLE pg_monitor")
    assert "must be superuser" in str(db.error("SELECT plcuda.compile_all()"))
