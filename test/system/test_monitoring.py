"""The views of devices, activity and statistics, and plcuda.diagnose."""

import os
import signal
import time

import pytest
from sharing import Gate, activity, define_workloads, server_processes, server_setting, start_call
from stores import create_role
from support import Session

from tools import processes
from tools.cluster import temporary_cluster
from tools.gpu import gpu_description
from tools.toolkit import cuda_home

DETAILS = "function::text, state, progress_done, progress_total"


@pytest.fixture
def db(db):
    return define_workloads(db)


def statistics(db, name, columns="calls, errors"):
    query = f"SELECT {columns} FROM plcuda.stat_functions WHERE function::oid = %s::regproc"
    return db.rows(query, name)


@pytest.mark.gpu
def test_devices_agree_with_the_drivers_own_tool(db):
    name, version = gpu_description().split(", ")
    query = "SELECT name, driver, memory, gpudirect_rdma FROM plcuda.devices WHERE device = 0"
    ((our_name, driver, memory, rdma),) = db.use_device("gpu").rows(query)
    assert our_name == name and "CUDA 1" in driver and memory > 1 << 30 and rdma is not None
    assert driver.startswith((version, "CUDA"))


@pytest.mark.parametrize("function, kind", [("together", "shared"), ("alone", "private")])
def test_activity_shows_a_call_to_those_who_may_see_it(db, connect, cluster, function, kind):
    caller, gate = connect(), Gate(cluster)
    owner, stranger, monitor = (create_role(db, name) for name in ("owner", "stranger", "monitor"))
    db.run(f"GRANT pg_monitor TO {monitor}")
    caller.run(f"SET ROLE {owner}")
    call = start_call(caller, function, "progress", 42, gate)
    its = f"backend_pid = {caller.pid}"
    shown = [(f"{function}(text,integer,text)", "running", 42, 100)]
    processes.wait_until(lambda: activity(db, DETAILS, its) == shown)

    for role, expected in [(owner, shown), (monitor, shown), (stranger, [(None,) * 4])]:
        db.run(f"SET ROLE {role}")
        assert activity(db, DETAILS, its) == expected
        assert activity(db, "worker_type, role::text", its) == [(kind, owner)]
    assert activity(db, "device_memory", its) == [(None,)]
    gate.open()
    assert call.result(30) == 42


@pytest.mark.parametrize("function", ["together", "alone"])
def test_activity_shows_device_memory(device, connect, cluster, function):
    caller, gate = connect().use_device(device.device_type), Gate(cluster)
    call = start_call(caller, function, "memory", 300, gate)
    its = f"backend_pid = {caller.pid} AND device_memory >> 20 BETWEEN 300 AND 399"
    processes.wait_until(lambda: activity(device, "1", its))
    gate.open()
    call.result(30)
    assert activity(device, "1", its) == []


def test_statistics_count_calls_and_errors_of_all_connections(db, connect):
    other = connect()
    db.run("SELECT alone('echo', i), together('echo', i) FROM generate_series(1, 5) AS i")
    other.error("SELECT alone('error')")
    other.error("SELECT together('segfault')")
    other.run("SELECT plcuda.submit('alone', 'echo'), plcuda.submit('alone', 'error')")
    processes.wait_until(lambda: statistics(db, "alone") == [(8, 2)])
    assert statistics(db, "together") == [(6, 1)]

    db.run(f"SET ROLE {create_role(db, 'reader')}")
    assert db.error("SELECT plcuda.stat_reset()").sqlstate == "42501"
    db.run("RESET ROLE; SELECT plcuda.stat_reset()")
    assert db.rows("TABLE plcuda.stat_functions") == []
    other.run("SELECT alone('echo')")
    assert statistics(db, "alone") == [(1, 0)]


def test_statistics_say_where_the_time_went(db):
    db.run("SET check_function_bodies = off")
    code = f"usleep(200000); return arg1; // {db.schema} makes it new"
    db.define("slow(bytea) RETURNS bytea", code, "#include <unistd.h>")
    db.run("SELECT length(slow(repeat('x', 1000000)::bytea))")
    columns = "compile_time, queue_time, transfer_time, run_time"
    ((compiling, *others, running),) = statistics(db, "slow", columns)
    assert compiling > 0 and min(others) > 0 and running >= 200
    db.run("SELECT slow('')")
    ((compiling_since, *_, running_since),) = statistics(db, "slow", columns)
    assert compiling_since == compiling and running_since >= running + 200

    db.run("SELECT plcuda.stat_reset()")
    db.run("SELECT plcuda.submit('slow', '') FROM generate_series(1, 4); SELECT plcuda.wait_all()")
    ((_, queueing, transferring, _),) = statistics(db, "slow", columns)
    assert queueing > transferring


def test_the_dispatcher_ends_when_unused_and_keeps_the_statistics():
    with temporary_cluster() as cluster:
        db = define_workloads(Session(cluster.connect(), "public"))
        db.run("SELECT alone('echo')")
        db.close()
        processes.wait_until(lambda: not server_processes(cluster, "plcuda-dispatch"))
        Session(cluster.connect(), "public").run("SELECT alone('echo')")
        cluster.restart()
        assert statistics(Session(cluster.connect(), "public"), "alone") == [(2, 0)]


def stopped_dispatcher(cluster):
    """With one call in its statistics, and its supervisor."""
    define_workloads(Session(cluster.connect(), "public")).run("SELECT alone('echo')")
    (dispatcher,) = server_processes(cluster, "plcuda-dispatch")
    os.kill(dispatcher, signal.SIGSTOP)
    return dispatcher, processes.parent(dispatcher)


def test_statistics_are_saved_however_often_the_supervisor_is_told_to_end():
    """The postmaster tells it twice: as a process, and as a process group."""
    with temporary_cluster() as cluster:
        dispatcher, supervisor = stopped_dispatcher(cluster)
        for _ in range(5):
            os.kill(supervisor, signal.SIGTERM)
            time.sleep(0.02)
        os.kill(dispatcher, signal.SIGCONT)
        processes.wait_until(lambda: not processes.is_running(supervisor))
        assert statistics(Session(cluster.connect(), "public"), "alone") == [(1, 0)]


def test_a_stuck_dispatcher_does_not_keep_the_server_from_stopping():
    with temporary_cluster() as cluster:
        dispatcher, _ = stopped_dispatcher(cluster)
        cluster.stop()
        assert not processes.is_running(dispatcher)
        log = cluster.log.read_text()
        assert "PL/CUDA dispatcher did not end" in log and "immediate shutdown" not in log


def diagnosis(db):
    return {row[0]: row[1:] for row in db.rows("SELECT * FROM plcuda.diagnose()")}


def test_a_sound_installation(device):
    found = diagnosis(device)
    assert list(found) == ["driver", "toolkit", "compiler", "kernel"]
    assert False not in [ok for ok, _, _ in found.values()]
    assert found["kernel"][1].lower().startswith(f"ran on the {device.device_type}")


def test_each_fault_comes_with_its_cure(db):
    db.use_device("gpu").run("SET plcuda.cuda_home = '/nowhere'")
    found = diagnosis(db)
    assert found["compiler"][0] is True
    for component in ["toolkit", "kernel"]:
        ok, detail, hint = found[component]
        assert ok is False and "/nowhere" in detail and "plcuda.cuda_home" in hint
    if not gpu_description():
        assert found["driver"][0] is False and found["driver"][2]
    with server_setting(db, "enabled", "off"):
        assert "plcuda.enabled" in diagnosis(db)["kernel"][2]


@pytest.mark.toolkit
def test_a_toolkit_without_nvrtc(db, cluster):
    home = cluster.make_directory(cluster.home / db.schema)
    (home / "bin").symlink_to(cuda_home() / "bin")
    (cluster.make_directory(home / "lib") / "libcudart.so").touch()
    db.run(f"SET plcuda.cuda_home = '{home}'")
    ok, detail, hint = diagnosis(db.use_device("gpu"))["toolkit"]
    assert ok is False and detail.startswith("NVRTC not found") and "Install" in hint


def test_diagnosis_is_for_monitors(db):
    role = create_role(db, "reader")
    db.run(f"SET ROLE {role}")
    assert db.error("SELECT plcuda.diagnose()").sqlstate == "42501"
    db.run(f"RESET ROLE; GRANT pg_monitor TO {role}; SET ROLE {role}")
    assert diagnosis(db)["kernel"][0] is True
