"""A throwaway PostgreSQL cluster with this checkout's plcuda, touching nothing on the system."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from tools import conda, processes, sanitizers
from tools.gpu import usable_device
from tools.postgres import Postgres

PROJECT = Path(__file__).resolve().parent.parent
SUPERUSER = "postgres"
PORT = "5432"  # Only names the socket, which lies in the cluster's own directory.
START_TIMEOUT_SECONDS = 60
STOP_TIMEOUT_SECONDS = 20

Connection = psycopg.Connection[tuple[Any, ...]]

DEFAULT_SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "fsync": "off",
    "jit": "off",
    "max_prepared_transactions": "10",
    "statement_timeout": "5min",  # So that a hang fails instead of waiting for ever.
    # Oversubscribed managed memory can hang a GPU that others use too.
    "plcuda.managed_memory": "never",
    "plcuda.device_type": usable_device(),
    **sanitizers.SETTINGS,
}


def fetched_pgvector(postgres: Postgres) -> Path:
    return PROJECT / f"build/pg{postgres.version}/pgvector"


def separate_pgvector(postgres: Postgres) -> Path | None:
    """The prefix of a pgvector that is not installed in the server, laid out as conda does."""
    prefix = Path(os.environ.get("PGVECTOR_PREFIX") or fetched_pgvector(postgres))
    return prefix if (prefix / "lib/vector.so").exists() else None


def has_pgvector() -> bool:
    return Postgres().has_pgvector or separate_pgvector(Postgres()) is not None


def private_worker(connection: Connection, backend: int) -> int | None:
    """The process ID of that backend's, if it has one."""
    query = """SELECT worker_pid FROM plcuda.activity WHERE backend_pid = %s
               AND worker_type = 'private' AND state IN ('idle', 'running')"""
    ((pid,),) = connection.execute(query, [backend]).fetchall() or [(None,)]
    return int(pid) if pid else None


def clean_environment() -> dict[str, str]:
    """Ours, less what would point a client at another server or tie a child to a running make."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "PG_CONFIG" or not name.startswith(("PG", "MAKE", "MFLAGS"))
    }


def server_account() -> pwd.struct_passwd | None:
    """The user to run the server as, or None for ourselves: PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


class Installation:
    """A relocated copy of PostgreSQL under `root`, with plcuda installed by DESTDIR."""

    def __init__(self, root: Path, postgres: Postgres | None = None) -> None:
        self.root = root
        self.postgres = postgres = postgres or Postgres()
        self.bindir = self._mirror("--bindir")
        self.pkglibdir = self._mirror("--pkglibdir")
        self.extensions = self._mirror("--sharedir") / "extension"
        if not postgres.has_pgvector and (pgvector := separate_pgvector(postgres)):
            shutil.copyfile(pgvector / "lib/vector.so", self.pkglibdir / "vector.so")
            for script in pgvector.glob("share/extension/vector*"):
                shutil.copyfile(script, self.extensions / script.name)
        # These find their other directories from their own path, with links resolved.
        for program in ("postgres", "initdb", "pg_ctl", "pg_upgrade"):
            (self.bindir / program).unlink()
            shutil.copy(postgres.path("--bindir") / program, self.bindir)
            if conda.has_installed(postgres.path("--bindir")):
                directories = postgres.path("--sharedir"), postgres.path("--pkglibdir")
                conda.move_paths(self.bindir / program, directories, root)
        subprocess.run(
            ["make", "-s", "-C", PROJECT, "install", f"DESTDIR={root}"],
            env=clean_environment() | {"PG_CONFIG": postgres.pg_config},
            check=True,
        )

    def _mirror(self, option: str) -> Path:
        source = self.postgres.path(option)
        target = self.root / source.relative_to("/")
        shutil.copytree(
            source,
            target,
            copy_function=os.symlink,
            ignore=shutil.ignore_patterns("plcuda*", "bitcode", "man"),
            dirs_exist_ok=True,
        )
        return target


class Cluster:
    def __init__(
        self, installation: Installation, home: Path, data: str, settings: Mapping[str, str]
    ) -> None:
        self.installation = installation
        self.home = home
        self.data = home / data
        self.log = home / "server.log"
        self.environment = clean_environment() | {"HOME": str(home)}
        self._server: subprocess.Popen[bytes] | None = None
        self._account = server_account()
        self._settings = settings
        self.make_directory(home)

        self._create_data_directory()
        with (self.data / "postgresql.conf").open("a") as conf:
            socket = {"unix_socket_directories": str(home)}
            for name, value in {**DEFAULT_SETTINGS, **socket, **settings}.items():
                conf.write(f"{name} = '{value}'\n")

    def make_directory(self, path: Path) -> Path:
        """Creates a directory that only the server's user (and root) can enter."""
        path.mkdir(mode=0o700)
        if self._account:
            os.chown(path, self._account.pw_uid, self._account.pw_gid)
        return path

    def postmaster_pid(self) -> int:
        return int((self.data / "postmaster.pid").read_text().split()[0])

    def start(self) -> None:
        command: list[str | Path] = [self.installation.bindir / "postgres", "-D", self.data]
        command[:0] = sanitizers.server_launcher(self.home)
        self._server = self._spawn(command, **sanitizers.server_environment(self.home))
        if sanitizers.KERNEL_CHECKER:
            threading.Thread(target=self._end_with, args=[self._server], daemon=True).start()
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while self._server and self._server.poll() is None and time.monotonic() < deadline:
            try:
                self.connect().close()
                return
            except psycopg.OperationalError:
                time.sleep(0.02)
        raise RuntimeError(f"the server did not start:\n{self.log.read_text()}")

    def stop(self) -> None:
        if self._server:
            self._signal_postmaster(signal.SIGINT)
            try:
                self._server.wait(STOP_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                # A fast shutdown that arrives just as crash recovery begins can wait for ever.
                self._signal_postmaster(signal.SIGQUIT)
                self._server.wait()
            self._server = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def crash(self) -> None:
        """Sends SIGKILL to the postmaster and its children, then starts the server again."""
        assert self._server
        self._server.send_signal(signal.SIGSTOP)  # So that it forks no child that we would miss.
        children = processes.children(self._server.pid)
        self._server.kill()
        for pid in children:
            processes.kill_unless_gone(pid)
        self._server.wait()
        processes.wait_until(lambda: not any(map(processes.is_running, children)))
        self.start()

    @contextmanager
    def standby(self) -> Iterator["Standby"]:
        """A running hot standby that streams from this cluster."""
        standby = Standby(self)
        try:
            standby.start()
            yield standby
        finally:
            standby.stop()
            shutil.rmtree(standby.home)

    def connect(self, dbname: str = "postgres", user: str = SUPERUSER) -> Connection:
        return psycopg.connect(
            host=str(self.home), port=PORT, user=user, dbname=dbname, autocommit=True
        )

    def client_environment(self) -> dict[str, str]:
        """An environment in which psql and other client programs reach this cluster."""
        return clean_environment() | {"PGHOST": str(self.home), "PGPORT": PORT, "PGUSER": SUPERUSER}

    def run_as_server(self, program: str, *arguments: str | Path, **variables: str) -> None:
        """Runs one of PostgreSQL's programs as the user that owns the data directory."""
        if self._spawn([self.installation.bindir / program, *arguments], **variables).wait() != 0:
            raise RuntimeError(f"{program} failed:\n{self.log.read_text()}")

    def _signal_postmaster(self, number: int) -> None:
        assert self._server
        if not sanitizers.KERNEL_CHECKER:
            self._server.send_signal(number)
        elif self._server.poll() is None:
            os.kill(self.postmaster_pid(), number)

    def _end_with(self, checker: subprocess.Popen[bytes]) -> None:
        """If compute-sanitizer crashes, what it follows spins for ever at its next fork or exit."""
        processes.wait_until((self.data / "postmaster.pid").exists, START_TIMEOUT_SECONDS)
        helpers = processes.children(checker.pid)
        if checker.wait() < 0:
            for helper in helpers:
                for pid in [*processes.descendants(helper), helper]:
                    processes.kill_unless_gone(pid)

    def _create_data_directory(self) -> None:
        # pg_upgrade needs both sides to agree, and version 18 changed the default.
        as_before = ["--no-data-checksums"] if self.installation.postgres.version >= 18 else []
        self._fill_with("initdb", "-A", "trust", "-E", "UTF8", "--no-locale", *as_before)

    def _fill_with(self, program: str, *options: str) -> None:
        self.run_as_server(program, "-D", self.data, "-U", SUPERUSER, "--no-sync", *options)

    def _spawn(self, command: list[str | Path], **variables: str) -> subprocess.Popen[bytes]:
        account = self._account
        with self.log.open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self.home,
                env=self.environment | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                user=account.pw_uid if account else None,
                group=account.pw_gid if account else None,
                extra_groups=os.getgrouplist(account.pw_name, account.pw_gid) if account else None,
            )


class Standby(Cluster):
    def __init__(self, primary: Cluster) -> None:
        self.primary = primary
        home = primary.home.with_name(f"{primary.home.name}-standby")
        super().__init__(primary.installation, home, "data", primary._settings)

    def wait_for_replay(self) -> None:
        """Returns once all that the primary has committed so far is visible here."""
        with self.primary.connect() as primary, self.connect() as standby:
            position = primary.execute("SELECT pg_current_wal_flush_lsn()").fetchone()
            replayed = "SELECT WHERE pg_last_wal_replay_lsn() >= %s::pg_lsn"
            processes.wait_until(lambda: standby.execute(replayed, position).rowcount)

    def _create_data_directory(self) -> None:
        source = ["-h", str(self.primary.home), "-p", PORT]
        self._fill_with("pg_basebackup", *source, "--checkpoint=fast", "--write-recovery-conf")


@contextmanager
def temporary_cluster(
    settings: Mapping[str, str] | None = None, data: str = "data", postgres: Postgres | None = None
) -> Iterator[Cluster]:
    """A running cluster with the extension created in the database `postgres`."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="plcuda-") as directory:
        root = Path(directory)
        root.chmod(0o755)
        installation = Installation(root / "install", postgres)
        cluster = Cluster(installation, root / "home", data, settings or {})
        try:
            cluster.start()
            with cluster.connect() as connection:
                connection.execute("CREATE EXTENSION plcuda")
            yield cluster
        finally:
            cluster.stop()
            home = cluster.home
            if reports := sanitizers.take_reports(home) + sanitizers.kernel_reports(home):
                raise RuntimeError("\n".join(reports))
