"""DROP EXTENSION and DROP DATABASE leave no process behind, and so no memory on a device."""

from contextlib import closing

import pytest
from sharing import activity, define_workloads, server_processes
from stores import create_store, empty_database, series
from support import Session

from tools import processes
from tools.cluster import temporary_cluster
from tools.processes import wait_until

DEVICES = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]
PROGRAMS = {"plcuda-worker", "plcuda-keeper", "plcuda-dispatch", "plcuda-agent"}


@pytest.fixture(scope="module")
def cluster():
    """This file's own, in which no worker would ever leave by itself."""
    with temporary_cluster({"plcuda.idle_timeout": "0"}) as running:
        yield running


def programs(cluster):
    return {name for name in PROGRAMS if server_processes(cluster, name)}


def wait_until_all_have_gone(cluster):
    supervisors = "SELECT FROM pg_stat_activity WHERE backend_type LIKE 'plcuda%'"
    with cluster.connect() as observer:
        wait_until(lambda: not programs(cluster) and not observer.execute(supervisors).rowcount)
    postmaster = cluster.postmaster_pid()
    assert set(map(processes.name, processes.descendants(postmaster))) <= {"postgres", ""}


def install(db, device_type):
    db.use_device(device_type).run("CREATE EXTENSION plcuda")
    create_store(define_workloads(db), "t", "id int", "resident 'true'", series(3))


def use_everything(db):
    assert db.rows("SELECT alone('echo', 1), together('echo', 2)") == [(1, 2)]
    assert db.value("SELECT plcuda.result(plcuda.submit('together', 'echo'::text, 3), 0)") == 3
    db.run("SELECT plcuda.gstore_prewarm('t')")


@pytest.mark.parametrize("device_type", DEVICES)
def test_drop_extension_ends_the_processes_of_all_connections(cluster, device_type):
    with empty_database(cluster) as db:
        name = db.connection.info.dbname
        install(db, device_type)
        with closing(Session(cluster.connect(name), "public")) as other:
            use_everything(db)
            use_everything(other.use_device(device_type))
            assert programs(cluster) == PROGRAMS
            with cluster.connect(name) as newcomer:
                newcomer.execute("DROP EXTENSION plcuda CASCADE")
            wait_until_all_have_gone(cluster)

            install(db, device_type)
            use_everything(other)
            use_everything(db)
            db.run("DROP EXTENSION plcuda CASCADE")
            wait_until_all_have_gone(cluster)


@pytest.mark.parametrize("device_type", DEVICES)
def test_drop_database_does_too(cluster, device_type):
    with empty_database(cluster) as db:
        install(db, device_type)
        use_everything(db)
        assert programs(cluster) == PROGRAMS
    wait_until_all_have_gone(cluster)


def test_a_standby_frees_its_images_when_it_replays_the_drop(cluster):
    with empty_database(cluster) as db:
        install(db, "cpu")
        with cluster.standby() as standby, standby.connect(db.connection.info.dbname) as reader:
            standby.wait_for_replay()
            reader.execute("SET plcuda.device_type = cpu; SELECT plcuda.gstore_prewarm('t')")
            assert programs(standby) == {"plcuda-keeper"}
            db.run("DROP EXTENSION plcuda CASCADE")
            wait_until_all_have_gone(standby)


def test_a_drop_that_is_undone_or_in_another_database_ends_nothing(cluster):
    with empty_database(cluster) as db, empty_database(cluster) as elsewhere:
        install(db, "cpu")
        use_everything(db)
        call = db.value("SELECT plcuda.submit('alone', 'echo'::text, 4)")
        db.run("SELECT plcuda.wait(%s)", call)
        before = (
            sorted(activity(db, "DISTINCT worker_pid")),
            server_processes(cluster, "plcuda-agent"),
        )

        db.run("BEGIN; DROP EXTENSION plcuda CASCADE; ROLLBACK")
        db.run("BEGIN; SAVEPOINT s; DROP EXTENSION plcuda CASCADE; ROLLBACK TO s; COMMIT")
        db.run("BEGIN; DROP EXTENSION plcuda CASCADE; PREPARE TRANSACTION 'drop'")
        db.run("ROLLBACK PREPARED 'drop'")
        elsewhere.run("CREATE EXTENSION plcuda")
        elsewhere.run("DROP EXTENSION plcuda")

        assert db.value("SELECT plcuda.result(%s, 0)", call) == 4
        use_everything(db)
        after = (
            sorted(activity(db, "DISTINCT worker_pid")),
            server_processes(cluster, "plcuda-agent"),
        )
        assert after == before
