"""Compiling, its cache, and what a restart or a killed backend leaves, on a separate server."""

import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import psycopg
import pytest
from support import Session, in_background, program
from toolkits import Toolkit

from tools import processes
from tools.cluster import temporary_cluster

pytestmark = pytest.mark.toolkit

SLOW_COMPILER = "sleep 60 & sleep 60"


@pytest.fixture(scope="module")
def cluster():
    # Nothing may depend on a path that a shell would take as one plain word.
    with temporary_cluster(data="it's a directory; " + "long" * 30) as running:
        yield running


@pytest.fixture
def cache(cluster):
    directory = cluster.data / "pgsql_tmp_plcuda"
    shutil.rmtree(directory, ignore_errors=True)
    return directory


@pytest.fixture
def toolkit(cluster, db, cache):
    return Toolkit(cluster, db.schema).use_in(db)


def modules(cache):
    return [path for path in cache.iterdir() if path.is_file() and path.stat().st_size > 1000]


def call_anew(connect, toolkit, query="SELECT f()"):
    session = connect()
    toolkit.use_in(session)
    return session.value(query)


def test_equal_source_builds_once(db, connect, toolkit, cache):
    db.define("f() RETURNS int", "return 1;")
    assert len(toolkit.compiles) == 1
    db.define("g() RETURNS int", "return 1;")
    assert call_anew(connect, toolkit, "SELECT f() + g()") == 2
    assert len(toolkit.compiles) == 1
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700


def test_concurrent_first_calls_compile_once(db, connect, toolkit):
    db.run("SET check_function_bodies = off")
    db.define("f() RETURNS int", "return 1;")
    assert toolkit.compiles == []
    sessions = [connect() for _ in range(6)]
    toolkit.use_in(*sessions)
    calls = [in_background(lambda s=s: s.value("SELECT f()")) for s in sessions]
    assert [call.result(120) for call in calls] == [1] * 6
    assert len(toolkit.compiles) == 1


def test_the_cache_heals(db, connect, toolkit, cache):
    db.define("f() RETURNS int", "static int n; return ++n;")
    assert db.value("SELECT f()") == 1

    def flip_a_bit(path):
        data = bytearray(path.read_bytes())
        data[-2000] ^= 1
        path.write_bytes(data)

    damages = [flip_a_bit, lambda path: os.truncate(path, 0), lambda _: shutil.rmtree(cache)]
    for compiles, damage in enumerate(damages, 2):
        (entry,) = modules(cache)
        damage(entry)
        assert db.value("SELECT f()") == 1
        assert call_anew(connect, toolkit) == 1
        assert len(toolkit.compiles) == compiles


def test_a_changed_header_compiler_or_flag_builds_anew(db, connect, cluster, toolkit):
    header = cluster.home / "answer.h"
    header.write_text("#define ANSWER 1\n")
    db.define("f() RETURNS int", "return ANSWER;", f'#include "{header}"')
    header.write_text("#define ANSWER 22\n")
    assert call_anew(connect, toolkit) == 22

    ours = cluster.installation.pkglibdir / "plcuda/include/cuda_matrix.h"
    for compiles, changed in enumerate([ours, toolkit.nvcc], 3):
        changed.write_text(changed.read_text() + "\n")
        assert call_anew(connect, toolkit) == 22
        assert len(toolkit.compiles) == compiles

    assert db.value("SELECT f()") == 22
    db.run("SET plcuda.debug = on")
    assert db.value("SELECT f()") == 22
    assert "--device-debug" in toolkit.compiles[4]
    kept = Path(db.notices[-1].split('"')[1])
    assert kept.read_text() == db.value("SELECT plcuda_function_source('f')")


def test_the_cache_drops_what_was_used_longest_ago(db, connect, toolkit, cache):
    db.define("f() RETURNS int", "return 1;")
    limit = modules(cache)[0].stat().st_size * 5 // 2
    db.run(f"SET plcuda.cache_size = '{limit // 1024}kB'")
    db.define("g() RETURNS int", "return 2;")
    assert db.value("SELECT f()") == 1
    db.define("h() RETURNS int", "return 3;")
    assert sum(path.stat().st_size for path in cache.iterdir()) <= limit
    assert call_anew(connect, toolkit, "SELECT f() + h()") == 4
    assert len(toolkit.compiles) == 3

    db.run("SET plcuda.cache_size = 0")
    assert db.value("SELECT g()") == 2
    assert modules(cache) == []


def test_no_user_text_reaches_the_compilers_command_line(db, toolkit):
    db.define('"$(marked)"("marked" int) RETURNS int', "return 1;", directives="#plcuda_library dl")
    assert not any(word in toolkit.compiles[0] for word in ["marked", "-ldl", "longlong"])


def start_slow_compile(db, cluster):
    Toolkit(cluster, f"{db.schema}_slow", SLOW_COMPILER).use_in(db)
    call = in_background(lambda: db.define("f() RETURNS int", "return 1;"))
    processes.wait_until(lambda: len(processes.descendants(db.pid)) == 3)
    return call, processes.descendants(db.pid)


def assert_all_end(pids):
    processes.wait_until(lambda: not any(map(processes.is_running, pids)), 10)


def test_compiling_and_waiting_for_a_compile_can_be_cancelled(db, connect, cluster, cache):
    call, started = start_slow_compile(db, cluster)
    waiter = connect().use_device("gpu")
    waiter.run(
        "SELECT set_config('plcuda.cuda_home', %s, false)", str(cluster.home / f"{db.schema}_slow")
    )
    waiter.run("SET statement_timeout = '1s'")
    with pytest.raises(psycopg.errors.QueryCanceled):
        waiter.define("g() RETURNS int", "return 1;")
    db.connection.cancel()
    with pytest.raises(psycopg.errors.QueryCanceled):
        call.result(10)
    assert_all_end(started)
    assert list(cache.glob("*.tmp")) == []


def test_the_cache_survives_a_restart_and_stays_out_of_backups(cluster, cache, tmp_path):
    toolkit = Toolkit(cluster, "restart")
    db = Session(cluster.connect(), "public")
    toolkit.use_in(db)
    db.define("restarted() RETURNS int", "return 1;")
    cluster.stop()
    cluster.start()
    assert (
        call_anew(lambda: Session(cluster.connect(), "public"), toolkit, "SELECT restarted()") == 1
    )
    assert len(toolkit.compiles) == 1

    backup = [cluster.installation.bindir / "pg_basebackup", "-D", tmp_path, "-c", "fast", "-N"]
    subprocess.run(backup, env=cluster.client_environment(), check=True)
    assert (tmp_path / "PG_VERSION").exists() and not (tmp_path / cache.name).exists()


@pytest.mark.parametrize("device_type", ["cpu", "gpu"])
def test_a_link_whose_last_write_fails_says_why(cluster, cache, monkeypatch, device_type):
    directory = cluster.make_directory(cluster.home / f"short_{device_type}")
    real = shutil.which("g++")
    (directory / "g++").write_text(
        f"""#!/bin/sh
        [ "$1" = -shared ] || exec {real} "$@"
        {real} "$@" && trap '' XFSZ &&
        exec prlimit --fsize=$(($(stat -c %s function.so) - 1)) {real} "$@"
        """
    )
    (directory / "g++").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setitem(cluster.environment, "PATH", f"{directory}:{os.environ['PATH']}")
        cluster.restart()
    try:
        db = Session(cluster.connect(), "public").use_device(device_type)
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="File too large"):
            db.define("cut_short() RETURNS int", "return 1;")
        assert modules(cache) == []
    finally:
        cluster.restart()


def test_no_process_outlives_a_killed_backend(cluster, cache):
    running, compiling = (Session(cluster.connect(), "public") for _ in range(2))
    code = 'if (fork() == 0) execlp("sleep", "sleep", "60", nullptr); sleep(60);'
    running.define_body("forks() RETURNS int", program(code, "#include <unistd.h>"))
    call = in_background(lambda: running.run("SELECT forks()"))
    processes.wait_until(lambda: running.worker and processes.children(running.worker))
    compile_call, started = start_slow_compile(compiling, cluster)
    started += [running.worker, *processes.children(running.worker)]

    os.kill(compiling.pid, signal.SIGKILL)
    processes.kill_unless_gone(running.pid)  # The postmaster ends it too, and may be faster.
    assert all(
        isinstance(each.exception(10), psycopg.OperationalError) for each in (call, compile_call)
    )
    assert_all_end(started)

    cluster.stop()
    cluster.start()
    assert len(list(cache.glob("*.tmp"))) == 1
    Session(cluster.connect(), "public").define("after() RETURNS int", "return 2;")
    assert list(cache.glob("*.tmp")) == []
