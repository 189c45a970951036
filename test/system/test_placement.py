"""Which device a call goes to, on several simulated ones."""

import pytest
from sharing import Gate, activity, define_workloads, start_call
from stores import create_store, series

from tools import processes

SUM_OF_BOTH = """
auto total = [](const plcuda::table& t) { return plcuda::reduce(t.column<int>("i"), 0); };
return total(a) + total(b);
"""


@pytest.fixture
def open_session(connect):
    def three_devices():
        db = connect().use_device("cpu")
        db.run("SET plcuda.cpu_devices = 3")
        return db

    return three_devices


@pytest.fixture
def db(open_session):
    db = define_workloads(open_session())
    db.define("both_of(a reggstore, b reggstore) RETURNS int", SUM_OF_BOTH)
    return db


def worker_devices(db):
    return sorted(device for (device,) in activity(db, "device", f"backend_pid = {db.pid}"))


def image_devices(db, store):
    query = "SELECT device FROM plcuda.gstore_images WHERE store::oid = %s::regclass ORDER BY 1"
    return [device for (device,) in db.rows(query, store)]


def test_the_view_lists_them(db):
    listed = db.rows("SELECT device_type, device, peer_access FROM plcuda.devices")
    assert listed == [("cpu", 0, False), ("cpu", 1, False), ("cpu", 2, False)]


def test_a_call_goes_to_its_pinned_store(db):
    create_store(db, "t", "i int", "pinning '2'", series(4))
    db.run("SET plcuda.device_id = 0")
    assert db.value("SELECT both_of('t', 't')") == 20
    assert worker_devices(db) == image_devices(db, "t") == [2]


def test_a_call_goes_where_an_unpinned_store_is_already(db, open_session):
    create_store(db, "t", "i int", rows=series(4))
    loader = open_session()
    loader.run("SET plcuda.device_id = 1; SELECT plcuda.gstore_prewarm('t')")
    assert db.value("SELECT both_of('t', 't')") == 20
    db.run("INSERT INTO t VALUES (5)")
    assert db.value("SELECT both_of('t', 't')") == 30
    assert worker_devices(db) == [1] and set(image_devices(db, "t")) == {1}


def test_new_stores_spread_over_the_devices(db):
    db.run("SELECT plcuda.gstore_evict(store) FROM plcuda.stores")
    for name in "abc":
        create_store(db, name, "i int", rows=series(100000))
        db.run("SELECT plcuda.gstore_prewarm(%s::text::reggstore)", name)
    assert sorted(image_devices(db, name) for name in "abc") == [[0], [1], [2]]


def test_an_unpinned_store_joins_a_pinned_one(db):
    create_store(db, "free", "i int", rows=series(3))
    create_store(db, "pinned", "i int", "pinning '2'", series(4))
    assert db.value("SELECT both_of('free', 'pinned')") == 16
    assert image_devices(db, "free") == worker_devices(db) == [2]


def test_stores_that_are_pinned_apart_are_an_error(db):
    create_store(db, "a", "i int", "pinning '0'", series(3))
    create_store(db, "b", "i int", "pinning '1'", series(3))
    error = db.error("SELECT both_of('a', 'b')")
    assert error.sqlstate == "55000"
    assert 'tables "a" and "b" are pinned to different devices' in str(error)
    assert db.rows("SELECT both_of('a', 'a'), both_of('b', 'b')") == [(12, 12)]
    assert worker_devices(db) == [0, 1]


def test_a_device_that_does_not_exist(db):
    create_store(db, "t", "i int", "pinning '3'", series(3))
    assert "CPU device 3 does not exist" in str(db.error("SELECT both_of('t', 't')"))


@pytest.mark.parametrize("function", ["together", "alone"])
def test_a_call_without_a_store_goes_to_the_least_busy(db, open_session, cluster, function):
    gate, calls = Gate(cluster), []
    for n in range(1, 7):
        calls.append(start_call(open_session(), function, "echo", n, gate))
        gate.wait_for(n)
    assert sorted(activity(db, "device", "state = 'running'")) == [
        (0,),
        (0,),
        (1,),
        (1,),
        (2,),
        (2,),
    ]
    gate.open()
    assert [call.result(30) for call in calls] == [1, 2, 3, 4, 5, 6]


def test_a_connection_stays_with_its_private_worker(db, open_session, cluster):
    worker = db.value("SELECT alone('pid')")
    other, gate = open_session(), Gate(cluster)
    other.run(f"SET plcuda.device_id = {worker_devices(db)[0]}")
    call = start_call(other, "alone", "echo", gate=gate)
    gate.wait_for(1)
    assert db.value("SELECT alone('pid')") == worker
    gate.open()
    call.result(30)


def test_submitted_calls_spread(db, cluster):
    gate = Gate(cluster)
    db.run(
        "SELECT plcuda.submit('together', 'echo', i, %s::text) FROM generate_series(1, 6) AS i",
        gate.path,
    )
    processes.wait_until(lambda: worker_devices(db) == [0, 0, 1, 1, 2, 2])
    gate.open()
    assert db.value("SELECT plcuda.wait_all()")
