"""The image's entrypoint, run without Docker."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

import psycopg
import pytest

from tools.cluster import PROJECT, server_account

BASE_ENVIRONMENT = {"LANG": "C.UTF-8", "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
PASSWORD = "it's a $(secret) \\n"


class Container:
    def __init__(self, cluster):
        self.volume = cluster.make_directory(cluster.home / "volume")
        self.data = self.volume / "cluster"
        # The server's user may have no way into the checkout.
        self.entrypoint = shutil.copy(PROJECT / "packaging/docker/entrypoint", self.volume)
        self.path = f"{cluster.installation.bindir}:{os.defpath}"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def start(self, **environment):
        account = server_account()
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", self.volume]
        return subprocess.Popen(
            [self.entrypoint, *options],
            cwd=self.volume,
            env={"PATH": self.path, "PGDATA": self.data, **BASE_ENVIRONMENT, **environment},
            stderr=subprocess.PIPE,
            text=True,
            user=account and account.pw_uid,
            group=account and account.pw_gid,
        )

    def refusal(self, **environment):
        process = self.start(**environment)
        try:
            return process.communicate(timeout=60)[1]
        finally:
            process.kill()

    @contextmanager
    def running(self, **environment):
        with self.start(**environment) as server:
            try:
                assert any("ready to accept connections" in line for line in server.stderr)
                yield server
            finally:
                server.send_signal(signal.SIGINT)
        assert server.returncode == 0

    def connect(self, password):
        return psycopg.connect(host="127.0.0.1", port=self.port, user="postgres", password=password)


@pytest.fixture
def container(cluster):
    container = Container(cluster)
    yield container
    shutil.rmtree(container.volume)


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({}, "needs POSTGRES_PASSWORD"),
        ({"POSTGRES_PASSWORD_FILE": os.devnull}, "needs POSTGRES_PASSWORD"),
        ({"POSTGRES_PASSWORD_FILE": "missing"}, "No such file"),
        ({"POSTGRES_PASSWORD": "a\nb"}, "more than one line"),
        ({"POSTGRES_PASSWORD": "a", "POSTGRES_PASSWORD_FILE": os.devnull}, "only one of"),
    ],
)
def test_a_new_cluster_needs_one_password(container, environment, message):
    assert message in container.refusal(**environment)
    assert not container.data.exists()


def test_other_files_are_left_alone(container):
    container.data.mkdir()
    (container.data / "notes").touch()
    assert "holds files but no cluster" in container.refusal(POSTGRES_PASSWORD=PASSWORD)
    assert os.listdir(container.data) == ["notes"]


def test_the_cluster_is_made_once_and_asks_for_the_password(container):
    with container.running(POSTGRES_PASSWORD=PASSWORD) as server:
        assert (container.data / "postmaster.pid").read_text().split()[0] == str(server.pid)
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            container.connect("wrong")
        with container.connect(PASSWORD) as connection:
            connection.execute("CREATE TABLE environment (line text)")
            connection.execute("COPY environment FROM PROGRAM 'env | cut -d= -f1'")

    with container.running(), container.connect(PASSWORD) as connection:
        names = {name for (name,) in connection.execute("SELECT line FROM environment")}
    assert "PGDATA" in names
    assert "POSTGRES_PASSWORD" not in names
