"""A server that is process 1, as in a container without an init process."""

import os
import signal
import subprocess

import psycopg
import pytest

from tools import processes, sanitizers
from tools.cluster import server_account, temporary_cluster

FUNCTION = "CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS '#plcuda_begin\n#plcuda_end'"


def answers(cluster):
    try:
        cluster.connect().close()
    except psycopg.OperationalError:
        return False
    return True


@pytest.fixture
def connection():
    unshare = ["unshare", "--pid", "--kill-child"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs the privilege to make a process namespace")
    if account := server_account():
        unshare += [f"--setuid={account.pw_uid}", f"--setgid={account.pw_gid}"]
    with temporary_cluster() as cluster:
        cluster.stop()
        server = [cluster.installation.bindir / "postgres", "-D", cluster.data]
        variables = cluster.environment | sanitizers.server_environment(cluster.home)
        with subprocess.Popen([*unshare, *server], cwd=cluster.home, env=variables) as namespace:
            try:
                processes.wait_until(lambda: answers(cluster))
                with cluster.connect() as connection:
                    yield connection
            finally:
                for postmaster in processes.children(namespace.pid):
                    os.kill(postmaster, signal.SIGINT)


def test_nothing_is_compiled_or_run_but_stores_can_be_read(connection):
    def assert_refused(statement):
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="is process 1"):
            connection.execute(statement)

    assert_refused(FUNCTION)
    connection.execute(f"SET check_function_bodies = off; {FUNCTION}")
    assert_refused("SELECT f()")
    (hint,) = connection.execute(
        "SELECT hint FROM plcuda.diagnose() WHERE component = 'kernel' AND NOT ok"
    ).fetchone()
    assert "--init" in hint

    connection.execute("""SET plcuda.pushdown_min_rows = 0;
                          CREATE FOREIGN TABLE t (x int) SERVER gstore_fdw;
                          INSERT INTO t VALUES (1), (2)""")
    assert connection.execute("SELECT sum(x) FROM t WHERE x > 0").fetchall() == [(3,)]
