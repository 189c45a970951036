"""plcuda.submit_to, and the example of stores on two servers."""

import math

import pytest
from scripts import run_script
from sharing import Gate, define_workloads
from stores import create_role
from support import Session

from tools import processes
from tools.cluster import PORT, PROJECT, temporary_cluster


@pytest.fixture(scope="module")
def far():
    with temporary_cluster() as cluster:
        rules = cluster.data / "pg_hba.conf"
        rules.write_text("local all guarded scram-sha-256\n" + rules.read_text())
        db = define_workloads(Session(cluster.connect(), "public"))
        db.run(
            """CREATE ROLE guarded LOGIN PASSWORD 'it''s right'; CREATE ROLE trusted LOGIN;
               REVOKE EXECUTE ON FUNCTION alone FROM PUBLIC;
               CREATE FUNCTION same(anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT $1';
               CREATE FUNCTION kind(int) RETURNS text RETURN 'int';
               CREATE FUNCTION kind(real) RETURNS text RETURN 'real';
               CREATE FUNCTION "Odd ""one"" ($1)"() RETURNS int RETURN 1;
               SELECT pg_reload_conf()"""
        )
        db.cluster = cluster
        yield db


@pytest.fixture
def db(db, far):
    db.run("CREATE EXTENSION IF NOT EXISTS postgres_fdw SCHEMA public")
    db.run("DROP SERVER IF EXISTS far CASCADE")
    db.run(
        f"""CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw
              OPTIONS (host '{far.cluster.home}', port '{PORT}', dbname 'postgres', fetch_size '9');
            CREATE USER MAPPING FOR CURRENT_USER SERVER far OPTIONS (user 'postgres')"""
    )
    return db


def remote(arguments, result_type="int"):
    return f"SELECT plcuda.result(plcuda.submit_to('far', {arguments}), NULL::{result_type})"


def submit_gated(db, gate, n=0):
    query = "SELECT plcuda.submit_to('far', 'together', 'chatty', %s, %s::text)"
    return db.value(query, n, gate.path)


def remote_backends(far):
    query = (
        "SELECT pid FROM pg_stat_activity WHERE application_name = 'plcuda' AND state = 'active'"
    )
    return [pid for (pid,) in far.rows(query)]


def test_remote_and_local_calls_overlap_and_are_waited_for_alike(db, far):
    gate = Gate(far.cluster)
    calls = [submit_gated(db, gate, n) for n in range(3)]
    gate.wait_for(3)
    local = define_workloads(db).value("SELECT plcuda.submit('alone', 'echo', 9)")
    assert db.value("SELECT plcuda.wait_any()") == local
    assert db.rows("SELECT DISTINCT state FROM plcuda.calls WHERE server = 'far'") == [("running",)]
    gate.open()
    assert db.value("SELECT plcuda.wait_all()")
    assert [db.value("SELECT plcuda.result(%s, 0)", call) for call in calls] == [0, 1, 2]
    assert db.notices[-3:] == ["before 2", "after 2", "done"]
    assert db.warnings == []


def test_a_remote_warning_stays_a_warning(db, far):
    far.run(
        """CREATE FUNCTION warn() RETURNS int LANGUAGE plpgsql
           AS $$ BEGIN RAISE WARNING 'careful'; RETURN 1; END $$"""
    )
    assert db.value("SELECT plcuda.result(plcuda.submit_to('far', 'warn'), 0)") == 1
    assert db.warnings == ["careful"]


@pytest.mark.parametrize(
    "value",
    [
        "'''); DROP TABLE t; -- \\ $1 é'::text",
        "'\\x00ff27'::bytea",
        "0.1::float8 + 0.2",
        "'{{1.1,NULL},{NaN,-Infinity}}'::real[]",
        "'2020-03-04 05:06:07+09'::timestamptz",
        "'-1 day -02:00'::interval",
        "repeat('x', 5000000)",
        "NULL::int",
    ],
)
def test_values_travel_unchanged(db, value):
    db.run(
        "SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET extra_float_digits = -3"
    )
    query = f"""SELECT plcuda.result(plcuda.submit_to('far', 'same', v), v) IS NOT DISTINCT FROM v
                FROM (SELECT {value} AS v) AS given"""
    assert db.value(query)


def test_names_signatures_and_sets(db):
    assert db.value(remote("'kind', 1", "text")) == "int"
    assert db.value(remote("'public.kind(real)', 1", "text")) == "real"
    assert db.value(remote("""'"Odd ""one"" ($1)"'""")) == 1
    assert db.value(remote("""'"Odd ""one"" ($1)"()'""")) == 1
    assert db.error(remote("'kind(1); SELECT pg_sleep(99)'")).sqlstate.startswith(("42", "22"))
    assert db.error(remote("'kind(real)', 1, 2")).sqlstate == "42883"

    call = db.value("SELECT plcuda.submit_to('far', 'generate_series', 1, 3)")
    assert db.error("SELECT plcuda.result(%s, 0)", call).sqlstate == "21000"
    assert db.rows("SELECT plcuda.result_rows(%s, 0)", call) == [(1,), (2,), (3,)]
    assert db.rows(
        """SELECT * FROM plcuda.result_rows(
             plcuda.submit_to('far', 'json_each_text', '{"a": "x,y", "b": null}'::json),
             NULL::record) AS (key text, value text)"""
    ) == [("a", "x,y"), ("b", None)]


def test_each_failure_has_its_own_sqlstate(db, far):
    def failure(change, arguments="'alone', 'echo'"):
        db.run("BEGIN")
        db.run(change)
        sqlstate = db.error(remote(arguments)).sqlstate
        db.run("ROLLBACK")
        return sqlstate

    as_guarded = "ALTER USER MAPPING FOR CURRENT_USER SERVER far OPTIONS (SET user 'guarded'{})"
    assert failure("ALTER SERVER far OPTIONS (SET port '1')") == "08001"
    assert failure(as_guarded.format(", password 'wrong'")) == "28P01"
    assert failure(as_guarded.format("")) == "28P01"
    assert failure(as_guarded.format(", password 'it''s right'")) == "42501"
    assert failure("ALTER SERVER far OPTIONS (SET dbname 'nothing')") == "3D000"
    assert failure("", "'nothing'") == "42883"
    assert failure("", "'alone', 'error'") == "38000"
    assert failure("DROP USER MAPPING FOR CURRENT_USER SERVER far") == "42704"
    assert db.error("SELECT plcuda.submit_to('gstore_fdw', 'f')").sqlstate == "42809"

    gate = Gate(far.cluster)
    call = submit_gated(db, gate)
    gate.wait_for(1)
    far.run("SELECT pg_terminate_backend(%s)", *remote_backends(far))
    assert db.error("SELECT plcuda.result(%s, 0)", call).sqlstate == "08006"
    assert db.value(remote("'alone', 'echo', 2")) == 2


def test_an_ordinary_role_needs_usage_and_a_password_that_is_used(db):
    role = create_role(db, "caller")
    db.run(f"CREATE USER MAPPING FOR {role} SERVER far OPTIONS (user 'trusted')")

    def after(change):
        db.run(f"RESET ROLE; {change}; SET ROLE {role}")
        return remote("'abs', -1")

    mapping = f"ALTER USER MAPPING FOR {role} SERVER far OPTIONS"
    assert db.error(after("")).sqlstate == "42501"
    assert db.error(after(f"GRANT USAGE ON FOREIGN SERVER far TO {role}")).sqlstate == "2F003"
    assert db.error(after(f"{mapping} (password 'unused')")).sqlstate == "2F003"
    assert db.value(after(f"{mapping} (password_required 'false')")) == 1
    assert db.error(after(f"{mapping} (DROP password_required)")).sqlstate == "2F003"
    assert db.value(after(f"{mapping} (SET user 'guarded', SET password 'it''s right')")) == 1


def test_a_connection_is_kept_and_replaced_when_it_has_gone(db, far):
    backend = db.value(remote("'pg_backend_pid'"))
    assert db.value(remote("'pg_backend_pid'")) == backend
    far.run("SELECT pg_terminate_backend(%s, 10000)", backend)
    assert db.value(remote("'pg_backend_pid'")) != backend


def test_few_idle_connections_are_kept(db, far):
    gate = Gate(far.cluster)
    for _ in range(12):
        submit_gated(db, gate)
    gate.wait_for(12)
    gate.open()
    assert db.value("SELECT plcuda.wait_all()")
    count = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'plcuda'"
    processes.wait_until(lambda: far.value(count) == 4, 10)


def test_a_calls_settings_do_not_spoil_the_next_ones_values(db):
    db.run(remote("'set_config', 'extra_float_digits', '-10', false", "text"))
    assert db.value(remote("'pi'", "float8")) == math.pi


@pytest.mark.parametrize("by_disconnecting", [False, True])
def test_the_remote_call_stops_too(db, far, by_disconnecting):
    gate = Gate(far.cluster)
    call = submit_gated(db, gate)
    gate.wait_for(1)
    if by_disconnecting:
        db.close()
    else:
        assert db.value("SELECT plcuda.cancel(%s)", call)
    processes.wait_until(lambda: not remote_backends(far), 10)


def test_the_example_of_shards(db, far, cluster):
    shard = (PROJECT / "examples/shards/shard.sql").read_text()
    coordinator = (PROJECT / "examples/shards/coordinator.sql").read_text()
    db.run("DROP SERVER far CASCADE")
    for name, home in [("east", cluster), ("west", far.cluster)]:
        with home.connect() as admin:
            admin.execute(f"CREATE DATABASE {name}")
        with home.connect(name) as connection:
            connection.execute(shard)
        coordinator = coordinator.replace(f"{name}.example.com", str(home.home))
    run_script(db, coordinator.replace("CREATE EXTENSION", "CREATE EXTENSION IF NOT EXISTS"))
    with far.cluster.connect("west") as connection:
        assert 0 < connection.execute("SELECT count(*) FROM readings").fetchone()[0] < 100000
