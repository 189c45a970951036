"""Another version's files are installed under a running server."""

from contextlib import ExitStack, closing

import pytest
from sharing import server_processes
from stores import contents, create_store, series
from support import Session

from tools import processes
from tools.cluster import temporary_cluster

UPGRADED = "plcuda has been upgraded since this connection loaded it"


def install_another_version(cluster):
    """The same but for its build ID. Each file is replaced, as a package manager would do."""
    library = cluster.installation.pkglibdir
    old = (library / "plcuda/build-id").read_bytes().strip()
    new = old.translate(bytes.maketrans(b"0123456789abcdef", b"123456789abcdef0"))
    for path in [library / "plcuda.so", *(library / "plcuda").iterdir()]:
        if path.is_file():
            replacement = path.with_name("replacement")
            replacement.write_bytes(path.read_bytes().replace(old, new))
            replacement.chmod(path.stat().st_mode)
            replacement.replace(path)
    return old.decode()


def services(cluster):
    names = ["plcuda-worker", "plcuda-keeper", "plcuda-dispatch"]
    return [pid for name in names for pid in server_processes(cluster, name)]


def cached_builds(cluster):
    return {path for path in (cluster.data / "pgsql_tmp_plcuda").rglob("*") if path.is_file()}


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start_cluster(**settings):
            cluster = stack.enter_context(
                temporary_cluster({"plcuda.device_type": "cpu", **settings})
            )

            def connect():
                return stack.enter_context(closing(Session(cluster.connect(), "public")))

            db = connect()
            create_store(db, "t", "id int", "resident 'true'", series(3))
            db.define("size(t reggstore) RETURNS bigint", "return t.rows();")
            assert db.value("SELECT size('t')") == 3
            return cluster, db, connect

        yield start_cluster


def test_a_new_connection_replaces_the_old_processes_and_builds(start):
    cluster, old, connect = start()
    old_services, old_builds = services(cluster), cached_builds(cluster)
    assert len(old_services) == 3
    old_id = install_another_version(cluster)

    new = connect()
    assert new.value("SELECT size('t')") == 3
    processes.wait_until(lambda: not any(map(processes.is_running, old_services)))
    assert cached_builds(cluster) > old_builds
    assert list(cluster.data.glob(f"pgsql_tmp_plcuda_*/*{old_id}")) == []

    new_services = services(cluster)
    assert UPGRADED in str(old.error("SELECT size('t')"))
    old.run("INSERT INTO t VALUES (4)")
    assert len(contents(old, "t")) == new.value("SELECT size('t')") == 4
    assert services(cluster) == new_services


def test_a_preloaded_library_asks_for_a_restart(start):
    cluster, _, connect = start(shared_preload_libraries="plcuda")
    install_another_version(cluster)
    error = connect().error("SELECT size('t')")
    assert UPGRADED in str(error) and "restart the server" in str(error)
    cluster.restart()
    assert connect().value("SELECT size('t')") == 3
