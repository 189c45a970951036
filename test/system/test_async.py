"""plcuda.submit, and the functions that wait for and collect its calls."""

import pytest
from images import define_readers, keeper_pid
from sharing import Gate, activity, define_workloads, server_setting, start_call
from stores import create_role, create_store, series
from support import program

from tools import processes

BOTH = ["together", "alone"]


@pytest.fixture
def db(db):
    return define_workloads(db)


def submit(db, function, what, n=0, gate=None):
    query = "SELECT plcuda.submit(%s, %s::text, %s, %s::text)"
    return db.value(query, function, what, n, gate.path if gate else "")


def result(db, call):
    return db.value("SELECT plcuda.result(%s, NULL::int)", call)


def states(db):
    return [state for (state,) in db.rows("SELECT state FROM plcuda.calls ORDER BY id")]


def submitted_value(db, arguments, result_type="int"):
    return db.value(f"SELECT plcuda.result(plcuda.submit({arguments}), NULL::{result_type})")


@pytest.mark.parametrize("function", BOTH)
def test_the_life_of_a_call(device, cluster, function):
    db, gate = device, Gate(cluster)
    call = submit(db, function, "chatty", 7, gate)
    gate.wait_for(1)
    assert db.rows("SELECT plcuda.probe(id), function, state, server FROM plcuda.calls") == [
        (False, f"{function}(text,integer,text)", "running", None)
    ]
    gate.open()
    assert db.rows("SELECT plcuda.wait(%s), plcuda.probe(%s)", call, call) == [(True, True)]
    assert db.value("SELECT plcuda.cancel(%s)", call) is False
    assert (result(db, call), db.notices) == (7, ["before 7", "after 7", "done"])
    assert states(db) == []
    for use in ["probe(%s)", "wait(%s)", "cancel(%s)", "result(%s, 0)", "wait_all(ARRAY[%s])"]:
        assert db.error(f"SELECT plcuda.{use}", call).sqlstate == "42704"


def test_concurrent_calls_overlap_and_others_go_in_order_while_the_backend_is_idle(db, cluster):
    together, gates = Gate(cluster), [Gate(cluster) for _ in range(3)]
    ordered = [submit(db, "alone", "pid", gate=gate) for gate in gates]
    concurrent = [submit(db, "together", "echo", n, together) for n in range(5)]
    together.wait_for(5)
    together.open()
    for n, gate in enumerate(gates):
        gate.wait_for(1)
        assert sum(each.runs for each in gates) == n + 1
        gate.open()
    assert [result(db, call) for call in concurrent] == [0, 1, 2, 3, 4]
    assert {result(db, call) for call in ordered} == {db.value("SELECT alone('pid')")}


def test_a_direct_call_comes_after_the_submitted_ones(db):
    code = "static int n; usleep(10000); return ++n;"
    db.define("next() RETURNS int", code, "#include <unistd.h>", "#plcuda_persistent")
    calls = db.rows("SELECT next(), plcuda.submit('next'), plcuda.submit('next'), next()")[0]
    assert [calls[0], result(db, calls[1]), result(db, calls[2]), calls[3]] == [1, 2, 3, 4]


def test_waiting_for_any_and_for_all(db, cluster):
    assert db.rows("SELECT plcuda.wait_any(), plcuda.wait_all(), plcuda.wait_all('{}')") == [
        (None, True, True)
    ]
    gate = Gate(cluster)
    slow, quick = submit(db, "together", "echo", 1, gate), submit(db, "together", "echo", 2)
    assert db.value("SELECT plcuda.wait_any()") == quick
    assert db.value("SELECT plcuda.wait_all(ARRAY[%s])", quick)

    db.run("SET statement_timeout = '50ms'")
    assert db.error("SELECT plcuda.wait_any(ARRAY[%s])", slow).sqlstate == "57014"
    assert db.error("SELECT plcuda.result(%s, 0)", slow).sqlstate == "57014"
    db.run("RESET statement_timeout")
    assert db.error("SELECT plcuda.wait_any('{NULL}')").sqlstate == "22004"
    gate.open()
    assert db.value("SELECT plcuda.wait_all()")
    assert db.value("SELECT plcuda.wait_any()") == quick
    submit(db, "together", "error")
    assert db.value("SELECT plcuda.wait_all()") is False
    assert result(db, slow) == 1


@pytest.mark.parametrize("function", BOTH)
@pytest.mark.parametrize("what, words", [("error", "no 4"), ("segfault", "segmentation fault")])
def test_a_call_keeps_its_own_error(db, function, what, words):
    calls = [submit(db, function, each, 4) for each in ("echo", what, "echo")]
    assert db.rows("SELECT plcuda.wait(id) FROM plcuda.calls") == [(True,), (False,), (True,)]
    ((state, message),) = db.rows(
        "SELECT sqlstate, message FROM plcuda.calls WHERE state = 'failed'"
    )
    assert state == "38000" and words in message
    error = db.error("SELECT plcuda.result(%s, 0)", calls[1])
    assert error.sqlstate == "38000" and words in str(error)
    assert f"call {calls[1]} of {function}(" in error.diag.context
    assert (states(db), result(db, calls[0]), result(db, calls[2])) == (["done"] * 2, 4, 4)


@pytest.mark.parametrize("function", BOTH)
def test_cancelling_one_spares_the_rest(db, cluster, function):
    never, gate = Gate(cluster), Gate(cluster)
    running, spared = submit(db, function, "echo", 1, never), submit(db, function, "echo", 2, gate)
    never.wait_for(1)
    assert db.value("SELECT plcuda.cancel(%s)", running)
    assert states(db)[0] == "cancelled"
    assert db.error("SELECT plcuda.result(%s, 0)", running).sqlstate == "57014"
    gate.open()
    assert result(db, spared) == 2
    processes.wait_until(lambda: not activity(db, "1", "state = 'stopping'"))


def test_cancelling_before_it_runs(db, connect, cluster):
    gate, never = Gate(cluster), Gate(cluster)
    with server_setting(db, "max_workers", 1):
        holder = start_call(connect(), "alone", "echo", gate=gate)
        gate.wait_for(1)
        calls = [submit(db, "alone", "echo", gate=never) for _ in range(2)]
        last = submit(db, "alone", "echo", 3)
        assert states(db)[1:] == ["queued", "queued"]
        assert [db.value("SELECT plcuda.cancel(%s)", call) for call in calls[::-1]] == [True] * 2
        gate.open()
        assert (holder.result(30), result(db, last), never.runs) == (0, 3, 0)


def test_calls_outlive_transactions_and_end_with_their_connection(db, connect, cluster):
    db.run("BEGIN")
    committed = submit(db, "alone", "echo", 1)
    db.run("COMMIT; BEGIN")
    rolled_back = submit(db, "alone", "echo", 2)
    db.run("ROLLBACK")
    assert connect().error("SELECT plcuda.probe(%s)", committed).sqlstate == "42704"
    assert [result(db, committed), result(db, rolled_back)] == [1, 2]

    never = Gate(cluster)
    for function in BOTH:
        submit(db, function, "echo", gate=never)
    never.wait_for(2)
    workers = [pid for (pid,) in activity(db, "worker_pid", f"backend_pid = {db.pid}")]
    started = [*workers, *processes.children(db.pid)]
    db.close()
    assert len(started) == 3
    processes.wait_until(lambda: not any(map(processes.is_running, started)), 10)


def test_discard_all_cancels_and_forgets_them(db, cluster):
    never = Gate(cluster)
    for gate in (None, never, never):
        submit(db, "alone", "echo", gate=gate)
    never.wait_for(1)
    db.run("DISCARD ALL")
    assert (states(db), never.runs, db.worker) == ([], 1, None)


def test_their_number_is_bounded(db):
    db.run("SELECT plcuda.submit('together', 'echo', i) FROM generate_series(1, 1024) AS i")
    assert db.error("SELECT plcuda.submit('together', 'echo')").sqlstate == "54000"
    assert db.value("SELECT bool_and(plcuda.result(id, 0) = id) FROM plcuda.calls")
    assert submitted_value(db, "'together', 'echo', 1") == 1


def test_names_signatures_and_coercion(db):
    db.define("f(x real) RETURNS int", "return 100 + x;")
    db.define("f(x text, y bigint = 7) RETURNS int", "return x.size() + y;")
    db.define('"odd (name"(VARIADIC x int[]) RETURNS int', "return x.size() * 10 + x[0];")
    for arguments, expected in [
        ("'f', 1", 101),
        ("'f', '12'", 9),
        ("'f(real)', '12'", 112),
        (f"'{db.schema}.F (float4)', 2.0", 102),
        ("'f(text, int8)', 'abc'::varchar, 1", 4),
        ("'f(text, int8)', 'abc'", 10),
        ("'f', VARIADIC ARRAY[3]", 103),
        ("""'"odd (name"', 4, 5::int2""", 24),
        ("""'"odd (name"(int[])', 4, 5, 6""", 34),
        ("'alone', 'echo', NULL", None),
        ("'alone', 'null'", None),
    ]:
        assert submitted_value(db, arguments) == expected, arguments
    for arguments, sqlstate in [
        ("'nothing'", "42883"),
        ("'f'", "42883"),
        ("'f', true", "42883"),
        ("'f(real)', 'a'::text", "42883"),
        ("'f(real)', 1, 2", "42883"),
        ("'f(real)', 'a'", "22P02"),
        ("'f; SELECT 1'", "42602"),
        ("''", "42602"),
        ("NULL", "22004"),
        ("'f', VARIADIC NULL::int[]", "22004"),
        ("'abs', 1", "42809"),
        ("'int4', '1'", "42809"),
    ]:
        assert db.error(f"SELECT plcuda.submit({arguments})").sqlstate == sqlstate, arguments
    assert states(db) == []


def test_results_of_every_shape(db):
    db.run("CREATE TYPE pair AS (i int, label text); CREATE DOMAIN small AS int CHECK (VALUE < 9)")
    db.define("same(x bytea) RETURNS bytea", "return x;")
    db.define("nothing() RETURNS void", "")
    db.define("bounded(n int) RETURNS small", "return n;")
    db.define("one(n int, OUT i int, OUT label text)", 'i = n; label = "x";')
    db.define("numbers(n int) RETURNS SETOF int", "return plcuda::make_array<int>({n, n + 1});")
    db.define(
        "pairs(n int) RETURNS TABLE (i int, label text) STRICT",
        'i = plcuda::make_array<int>({n, 0}); label = plcuda::make_strings(2); label.set(0, "a");',
    )
    large = "repeat('xy', 20000000)::bytea"
    assert db.value(f"SELECT plcuda.result(plcuda.submit('same', {large}), ''::bytea) = {large}")
    assert submitted_value(db, "'nothing'") is None
    assert submitted_value(db, "'bounded', 8") == submitted_value(db, "'bounded', 8", "small") == 8
    assert db.error("SELECT plcuda.result(plcuda.submit('bounded', 9), 0)").sqlstate == "23514"
    assert submitted_value(db, "'one', 3", "pair") == "(3,x)"
    assert submitted_value(db, "'one', 3", "record") == ("3", "x")

    def rows(arguments, of):
        return db.rows(f"SELECT * FROM plcuda.result_rows(plcuda.submit({arguments}), NULL::{of}")

    assert rows("'numbers', 5", "int)") == [(5,), (6,)]
    assert db.rows("SELECT plcuda.result_rows(plcuda.submit('numbers', 5), 0)") == [(5,), (6,)]
    assert rows("'pairs', 5", "pair)") == [(5, "a"), (0, None)]
    assert rows("'pairs', 5", "record) AS (a int, b text)") == [(5, "a"), (0, None)]
    assert rows("'pairs', NULL", "pair)") == []
    assert rows("'one', 5", "pair)") == [(5, "x")]

    call = db.value("SELECT plcuda.submit('pairs', 1)")
    for query, sqlstate in [
        ("plcuda.result(%s, NULL::pair)", "42809"),
        ("plcuda.result_rows(%s, 0)", "42804"),
        ("* FROM plcuda.result_rows(%s, NULL::record) AS (a text, b text)", "42804"),
        ("* FROM plcuda.result_rows(%s, NULL::record) AS (a int)", "42804"),
    ]:
        assert db.error(f"SELECT {query}", call).sqlstate == sqlstate
    db.run("DROP FUNCTION pairs")
    assert len(db.rows("SELECT plcuda.result_rows(%s, NULL::pair)", call)) == 2
    assert db.error("SELECT plcuda.result(plcuda.submit('alone', 'echo'), '')").sqlstate == "42804"


def test_the_callers_privileges_and_the_functions_own_clauses_apply(db):
    role = create_role(db, "caller")
    create_store(db, "t", "i int", rows=series(4))
    body = program("return t.rows();")
    db.define_body("plain(t reggstore) RETURNS int", body)
    db.define_body("definer(t reggstore) RETURNS int SECURITY DEFINER", body)
    bounded = "bounded() RETURNS int SECURITY DEFINER SET plcuda.memory_limit = 1"
    db.define(bounded, "return plcuda::buffer<int>(999).get(0);")
    not_ours = submit(db, "alone", "echo")
    db.run(f"REVOKE EXECUTE ON FUNCTION alone FROM PUBLIC; SET ROLE {role}")

    assert db.error("SELECT plcuda.submit('alone', 'echo')").sqlstate == "42501"
    assert db.error("SELECT plcuda.submit('plain', 't')").sqlstate == "42501"
    assert submitted_value(db, "'definer', 't'") == 4
    assert db.error("SELECT plcuda.result(plcuda.submit('bounded'), 0)").sqlstate == "53200"
    assert db.error("SELECT plcuda.result(%s, 0)", not_ours).sqlstate == "42501"
    assert states(db) == []


def test_a_call_sees_the_store_as_its_snapshot_did(device, connect, cluster):
    db, gate = define_readers(device), Gate(cluster)
    create_store(db, "t", "i int", rows=series(10))
    submit(db, "alone", "echo", gate=gate)
    db.run("BEGIN; INSERT INTO t VALUES (100)")
    call = db.value("SELECT plcuda.submit('total', 't')")
    db.run("ROLLBACK")
    other = connect().use_device(db.device_type)
    other.run("DELETE FROM t WHERE i > 1; SELECT total('t'), plcuda.gstore_evict('t')")
    gate.open()
    assert db.value("SELECT plcuda.result(%s, 0::bigint)", call) == 155


def test_the_death_of_a_helping_process_fails_calls_clearly(db, cluster):
    define_readers(db)
    create_store(db, "t", "i int", rows=series(10))
    gate = Gate(cluster)
    finished, _ = submit(db, "alone", "echo", 1), submit(db, "alone", "echo", gate=gate)
    with_store = db.value("SELECT plcuda.submit('total', 't')")
    keeper = keeper_pid(cluster)
    processes.kill(keeper)
    processes.wait_until(lambda: not processes.is_running(keeper))
    gate.open()
    assert "image of a store went" in str(db.error("SELECT plcuda.result(%s, 0::int8)", with_store))

    unfinished = submit(db, "alone", "echo", gate=Gate(cluster))
    processes.kill(*processes.children(db.pid))
    assert "agent ended" in str(db.error("SELECT plcuda.result(%s, 0)", unfinished))
    assert (result(db, finished), submitted_value(db, "'total', 't'", "bigint")) == (1, 55)


def test_a_result_whose_type_has_been_dropped(db):
    db.run("CREATE DOMAIN fleeting AS int")
    db.define("f() RETURNS fleeting", "return 1;")
    call = db.value("SELECT plcuda.submit('f')")
    db.run("DROP DOMAIN fleeting CASCADE")
    assert db.error("SELECT plcuda.result(%s, 0)", call).sqlstate == "42704"
    assert states(db) == []


def test_a_replaced_function_is_built_again(db):
    for n in range(2):
        db.define("f() RETURNS int", f"return {n};")
        assert submitted_value(db, "'f'") == n
