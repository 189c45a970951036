"""A short soak, and proof that its checks can fail."""

import mmap
import os
import subprocess
import sys
import time

import pytest

from tools import processes
from tools.cluster import PROJECT
from tools.soak import schema
from tools.soak.actor import Actor, Scene
from tools.soak.comparisons import compare_scan
from tools.soak.excuses import AFTERMATH_SECONDS, Fault, History
from tools.soak.holdings import excess, holdings_of
from tools.soak.process_tree import descendants
from tools.soak.reader import Reader
from tools.soak.server_log import unexplained_lines
from tools.soak.writer import Writer, own_store


def test_a_short_soak_passes():
    command = [sys.executable, "-m", "tools.soak", "--seconds=4", "--seed=1", "--device=cpu"]
    result = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.endswith("Passed.\n")


@pytest.fixture
def stage(cluster, db):
    """Makes an actor that works in this test's schema, where the stores are."""
    scene = Scene(cluster, 0, [schema.COMMON])
    schema.create_store(db.connection, schema.COMMON, 10)
    schema.create_store(db.connection, own_store(0))
    actors = []

    def enter(kind, name):
        actor = kind(scene, name)
        actors.append(actor)
        assert actor.attempt("enter", lambda: actor.run(f"SET search_path = {db.schema}, public"))
        return actor

    yield enter
    for actor in actors:
        actor.disconnect()


def failure_of(actor, operation):
    assert not actor.attempt("sabotaged", operation)
    return "".join(actor.scene.report.failures)


@pytest.mark.parametrize("change", ["amount = 0", "note = NULL", "owner = 5"])
def test_a_store_that_differs_from_its_twin_fails(db, stage, change):
    reader = stage(Reader, "reader")
    assert reader.attempt("read", lambda: reader.read(compare_scan))
    db.run(f"UPDATE common SET {change} WHERE id = 3")
    assert "common against its twin" in failure_of(reader, lambda: reader.read(compare_scan))


def test_a_row_lost_from_store_and_twin_fails(db, stage):
    writer = stage(Writer, 0)
    writer.ledger.in_doubt = {"common": {}, "own_0": {1: 7}}
    db.run("INSERT INTO own_0 VALUES (0, 1, 7); INSERT INTO own_0_twin VALUES (0, 1, 7)")
    assert writer.attempt("audit", writer.audit)
    db.run("TRUNCATE own_0, own_0_twin")
    assert "own_0 lacks 1 committed rows" in failure_of(writer, writer.audit)


@pytest.mark.parametrize(
    "fault, is_aimed_at_it, is_explained",
    [(Fault.CANCEL, True, True), (Fault.CANCEL, False, False), (Fault.KILL_WORKER, True, False)],
)
def test_an_error_needs_a_fault_that_explains_it(stage, fault, is_aimed_at_it, is_explained):
    actor = stage(Actor, "actor")
    query = "SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60)"
    with actor.scene.history.injecting(fault, actor.backend if is_aimed_at_it else 1):
        failure = failure_of(actor, lambda: actor.run(query))
    assert (failure == "") if is_explained else ("no fault explains 57014" in failure)


@pytest.mark.parametrize("ending", ["SAVEPOINT change", "PREPARE TRANSACTION 'writer 0'"])
def test_a_writer_that_the_last_fault_hits_leaves_no_lock(db, stage, ending):
    writer = stage(Writer, 0)

    def cancelled():
        writer.run(f"BEGIN; INSERT INTO common VALUES (0, 1, 7); {ending}")
        writer.scene.is_over.set()
        writer.run("SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60)")

    writer.operations = lambda: {"write": (cancelled, 1)}
    with writer.scene.history.injecting(Fault.CANCEL, writer.backend):
        writer.act_until_over()
    assert writer.scene.report.failures == []
    assert db.rows("SELECT mode FROM pg_locks WHERE relation = 'common'::regclass") == []


def test_a_fault_explains_nothing_long_after_it():
    history = History()
    before = time.monotonic()
    with history.injecting(Fault.FULL_CACHE):
        pass
    assert history.explains("53100", "", 1, before)
    assert not history.explains("53100", "", 1, time.monotonic() + AFTERMATH_SECONDS + 1)


def test_a_death_that_was_not_injected_fails():
    history = History()
    with history.injecting(Fault.KILL_BACKEND, 10), history.injecting(Fault.KILL_KEEPER, 20):
        pass
    explained = [
        "LOG:  server process (PID 10) was terminated by signal 9: Killed",
        'LOG:  background worker "plcuda supervisor" (PID 12) exited with exit code 1',
        "LOG:  PL/CUDA keeper was terminated by signal 9 (Killed)",
    ]
    others = [
        "LOG:  server process (PID 10) was terminated by signal 11: Segmentation fault",
        "LOG:  server process (PID 11) was terminated by signal 9: Killed",
        "LOG:  server process (PID 11) exited with exit code 127",
        "LOG:  PL/CUDA keeper was terminated by signal 9 (Killed)",
        "LOG:  PL/CUDA dispatcher exited with status 1",
        "WARNING:  relcache reference leak",
    ]
    assert unexplained_lines("\n".join(explained + others), history) == others


def test_a_leaked_descriptor_or_mapping_shows():
    before = holdings_of(os.getpid())
    with open(os.memfd_create("leak"), "r+b") as file:
        file.truncate(4096)
        with mmap.mmap(file.fileno(), 4096):
            leaked = excess(holdings_of(os.getpid()), before)
    assert set(leaked) == {"descriptor of /memfd:leak", "mapping of /memfd:leak"}
    assert not excess(holdings_of(os.getpid()), before)


def test_a_zombie_shows():
    with subprocess.Popen(["true"]) as child:
        processes.wait_until(lambda: not processes.is_running(child.pid))
        assert child.pid in [each.pid for each in descendants(os.getpid()) if each.is_zombie]
