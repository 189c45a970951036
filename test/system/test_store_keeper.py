"""The keeper: its limit, and its life and death. The limit is the whole server's, so these tests
have a server to themselves."""

import os
import signal
from pathlib import Path

import pytest
from images import define_readers, images, keeper_pid
from stores import create_store, empty_database, series, statistic
from support import Session, in_background

from tools import processes
from tools.cluster import temporary_cluster
from tools.processes import wait_until

ROWS = 100_000
TOTAL = ROWS * (ROWS + 1) // 2
IMAGE_BYTES = 400_384


@pytest.fixture(scope="module")
def cluster():
    # Too long a path for a socket's address.
    with temporary_cluster(data="d" * 120) as running:
        yield running


@pytest.fixture
def on(device):
    for name in "abc":
        create_store(device, name, "id int", rows=series(ROWS))
    yield define_readers(device)
    device.run("RESET plcuda.gstore_memory_limit; DROP FOREIGN TABLE IF EXISTS a, b, c")


def limit_to(db, count):
    """Room for that many images of the three stores."""
    db.run(f"SET plcuda.gstore_memory_limit = '{round(count * IMAGE_BYTES / 1024)}kB'")
    return db


def loaded(db):
    return "".join(name for name in "abc" if images(db, name))


def use(db, names):
    assert [db.value(f"SELECT total('{name}')") for name in names] == [TOTAL] * len(names)


class HeldCall:
    """A call that keeps its image in use until it is let go."""

    def __init__(self, cluster, watcher, caller, store):
        self.flag = cluster.home / f"flag_{caller.pid}"
        use(caller, store)
        query = f"SELECT total('{store}', wait_for => '{self.flag}')"
        self.result = in_background(lambda: caller.value(query))
        wait_until(lambda: images(watcher, store, "reference_count") == [(1,)])

    def finish(self):
        self.flag.touch()
        return self.result.result(30)


def test_the_image_used_longest_ago_is_evicted(on):
    use(limit_to(on, 2.5), "abac")
    assert loaded(on) == "ac"
    use(on, "b")
    assert loaded(on) == "bc"
    counts = [(statistic(on, name, "loads"), statistic(on, name, "evictions")) for name in "abc"]
    assert counts == [(1, 1), (2, 1), (1, 0)]


def test_prewarm_and_evict_move_an_image(on):
    assert on.value("SELECT plcuda.gstore_prewarm('a')") == IMAGE_BYTES
    use(on, "a")
    assert (loaded(on), statistic(on, "a", "loads")) == ("a", 1)
    assert [on.value("SELECT plcuda.gstore_evict('a')") for _ in range(2)] == [1, 0]
    assert loaded(on) == ""
    use(on, "a")


def test_an_image_that_cannot_fit_is_an_error_with_the_sizes(on):
    error = limit_to(on, 0.5).error("SELECT total('a')")
    assert error.sqlstate == "53200"
    assert f"needs {IMAGE_BYTES} bytes" in str(error) and f"allows {196 * 1024}" in str(error)
    on.run("DELETE FROM a WHERE id > 10")
    assert on.rows("SELECT sum(id), total('a') FROM a") == [(55, 55)]


@pytest.mark.parametrize("resident", [False, True])
def test_a_store_that_nearly_fills_the_limit_can_change(on, connect, resident):
    on.run(f"ALTER FOREIGN TABLE a OPTIONS (resident '{resident}')")
    idle = connect().use_device(on.device_type)
    for step in range(1, 4):
        assert limit_to(idle, 1.25).value("SELECT total('a')") == TOTAL + step - 1
        limit_to(on, 1.25).run("UPDATE a SET id = id + 1 WHERE id = %s", step * 10)
        assert on.value("SELECT total('a')") == TOTAL + step
    assert images(on, "a") == [(ROWS,)]


def test_resident_images_and_exports_stay(on):
    on.run("ALTER FOREIGN TABLE a OPTIONS (resident 'true')")
    use(limit_to(on, 2.5), "abcb")
    assert loaded(on) == "ab"
    handle = on.value("SELECT plcuda.gstore_export('c')")
    assert f"{2 * IMAGE_BYTES} are held" in str(on.error("SELECT total('b')"))
    on.run("ALTER FOREIGN TABLE a OPTIONS (SET resident 'false')")
    use(on, "b")
    assert loaded(on) == "bc"
    on.run("SELECT plcuda.gstore_release(%s)", handle)


def test_the_stores_of_one_call_must_fit_together(on):
    on.define("both_of(reggstore, reggstore) RETURNS bool", "return arg1->map != arg2->map;")
    assert limit_to(on, 1.5).error("SELECT both_of('a', 'b')").sqlstate == "53200"
    assert limit_to(on, 2.5).value("SELECT both_of('a', 'b')")


def test_a_load_waits_for_an_image_in_use(on, cluster, connect):
    held = HeldCall(cluster, on, connect().use_device(on.device_type), "a")
    assert on.value("SELECT plcuda.gstore_evict('a')") == 0
    waiter = limit_to(connect().use_device(on.device_type), 1.5)
    cancelled = "SET statement_timeout = 200; SELECT plcuda.gstore_prewarm('b')"
    assert waiter.error(cancelled).sqlstate == "57014"
    result = in_background(lambda: waiter.value("SELECT total('b')"))
    assert (held.finish(), result.result(30), loaded(on)) == (TOTAL, TOTAL, "b")


def test_a_superseded_image_goes(on):
    use(on, "a")
    for _ in range(5):
        on.run("DELETE FROM a WHERE id = (SELECT max(id) FROM a); SELECT total('a')")
        assert len(images(on, "a")) <= 2
    wait_until(lambda: images(on, "a") == [(ROWS - 5,)])


def test_each_version_in_use_keeps_an_image_and_the_latest_stays(on, connect):
    readers = [connect().use_device(on.device_type) for _ in range(2)]
    for reader in readers:
        reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT total('b')")
        on.run("INSERT INTO a VALUES (0)")
    use(on, "b")
    for db in [on, *readers] * 10:
        use(db, "a")
    assert statistic(on, "a", "loads") == 3
    wait_until(lambda: images(on, "a") == [(ROWS + 2,)])
    for reader in readers:
        reader.close()


def test_the_next_call_outlives_the_keeper(on, cluster, connect):
    use(on, "b")
    held = HeldCall(cluster, on, connect().use_device(on.device_type), "a")
    first = keeper_pid(cluster)
    os.kill(first, signal.SIGKILL)
    use(on, "abc")
    assert held.finish() == TOTAL
    assert keeper_pid(cluster) not in [first, None]
    assert "PL/CUDA keeper was terminated by signal 9" in cluster.log.read_text()


def test_a_stopped_keeper_holds_up_only_what_needs_it(on, cluster):
    use(on, "a")
    keeper = keeper_pid(cluster)
    os.kill(keeper, signal.SIGSTOP)
    try:
        use(on, "a")
        cancelled = "SET statement_timeout = 200; SELECT total('b')"
        assert on.error(cancelled).sqlstate == "57014"
        on.run("DROP FOREIGN TABLE c")
    finally:
        os.kill(keeper, signal.SIGCONT)
    use(on, "ab")


def test_first_calls_at_once_share_a_keeper_and_a_load(on, cluster, connect):
    if keeper := keeper_pid(cluster):
        processes.kill_unless_gone(keeper)  # With no image, it ends by itself.
    callers = [connect().use_device(on.device_type) for _ in range(6)]
    results = [in_background(lambda db=db: db.value("SELECT total('a')")) for db in callers]
    assert [result.result(60) for result in results] == [TOTAL] * 6
    assert statistic(on, "a", "loads") == 1


def mapped_images(pid):
    try:
        return Path(f"/proc/{pid}/maps").read_text().count("plcuda-image")
    except (FileNotFoundError, ProcessLookupError):
        return 0


@pytest.mark.parametrize(
    "drop",
    [
        "DROP FOREIGN TABLE t",
        "TRUNCATE t",
        "DELETE FROM t",
        "DROP EXTENSION plcuda CASCADE",
        "ROLLBACK",
    ],
)
def test_memory_goes_with_a_store_even_from_an_idle_worker(cluster, drop):
    with empty_database(cluster) as db:
        db.run("CREATE EXTENSION plcuda")
        define_readers(db.use_device("cpu")).run("BEGIN")
        create_store(db, "t", "id int", "resident 'true'", series(3))
        assert db.value("SELECT total('t')") == 6
        holders = [db.worker, keeper_pid(cluster)]
        assert all(map(mapped_images, holders))
        db.run("ROLLBACK; TABLE plcuda.stores" if drop == "ROLLBACK" else f"COMMIT; {drop}")
        wait_until(lambda: not any(map(mapped_images, holders)))


@pytest.mark.gpu
def test_gpu_memory_goes_with_a_store(db):
    db.use_device("gpu").define(
        "free_bytes(reggstore) RETURNS bigint",
        "size_t free, total; cudaMemGetInfo(&free, &total); return free;",
    )
    create_store(db, "small", "id int", rows=series(3))
    create_store(db, "t", "v int[]", rows=series(100, "array_fill(i, '{1000000}')"))
    before = db.value("SELECT free_bytes('small')")
    assert db.value("SELECT free_bytes('t')") < before - 390e6
    db.run("DROP FOREIGN TABLE t")
    wait_until(lambda: db.value("SELECT free_bytes('small')") > before - 50e6)
    db.run("DROP FOREIGN TABLE small")


def test_databases_have_their_own_images_and_take_them_along(cluster):
    with empty_database(cluster) as template:
        template.run("CREATE EXTENSION plcuda")
        create_store(template, "t", "id int", "resident 'true'", series(3))
        template.run("SELECT plcuda.gstore_prewarm('t')")
        name = template.connection.info.dbname
        template.run(f"CREATE DATABASE twin TEMPLATE {name}")
        twin = Session(cluster.connect("twin"), "public")
        assert (images(twin, "t"), twin.value("SELECT plcuda.gstore_evict('t')")) == ([], 0)
        assert images(template, "t") == [(3,)]
        twin.close()
        template.run("DROP DATABASE twin (FORCE)")
    wait_until(lambda: keeper_pid(cluster) is None)


def test_a_standby_serves_functions(on, cluster):
    use(on, "a")
    with cluster.standby() as standby:
        reader = Session(standby.connect(), on.schema).use_device(on.device_type)
        use(reader, "a")
        on.run("DELETE FROM a WHERE id > 10")
        standby.wait_for_replay()
        assert reader.value("SELECT total('a')") == 55
        reader.close()


def test_resident_stores_load_when_the_server_starts():
    with temporary_cluster({"shared_preload_libraries": "plcuda"}) as cluster:
        db = Session(cluster.connect(), "public")
        db.run("CREATE DATABASE without_plcuda")
        create_store(db, "too_large", "id int", "resident 'true'", series(ROWS))
        create_store(db, "a", "id int", "resident 'true'", series(3))
        create_store(db, "b", "id int", rows=series(3))
        db.run("ALTER DATABASE postgres SET plcuda.gstore_memory_limit = '100kB'")
        db.run("SELECT plcuda.gstore_prewarm('b')")
        keeper = keeper_pid(cluster)
        cluster.crash()
        wait_until(lambda: not processes.is_running(keeper))

        db = Session(cluster.connect(), "public")
        wait_until(lambda: images(db, "a"))
        wait_until(lambda: '"too_large" does not fit' in cluster.log.read_text())
        assert not images(db, "b")
        keeper = keeper_pid(cluster)
        cluster.stop()
        wait_until(lambda: not processes.is_running(keeper))


def test_a_keeper_that_cannot_start_is_an_error():
    with temporary_cluster({"max_worker_processes": "0"}) as cluster:
        db = Session(cluster.connect(), "public")
        create_store(db, "t", "id int", rows=series(3))
        assert "max_worker_processes" in str(db.error("SELECT plcuda.gstore_prewarm('t')"))
        assert db.value("SELECT sum(id) FROM t") == 6
