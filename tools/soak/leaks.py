"""Compares what the cluster holds after the trial with what it held before."""

import os
import re
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from tools import processes
from tools.cluster import Cluster, Connection
from tools.soak import schema
from tools.soak.actor import Actor
from tools.soak.comparisons import compare_call, selection_query, totals_query
from tools.soak.holdings import Holdings, excess, holdings_of
from tools.soak.process_tree import Process, descendants, orphans
from tools.soak.report import Failure, Report

PATIENCE_SECONDS = 20

# Once it has run a kernel, the driver holds more in the keeper than it did at first.
DRIVER_MEGABYTES = 64
DRIVER_DESCRIPTORS = 16
DRIVER_KINDS = re.compile("/dev/nvidia|eventfd|pipe")

# A lane's buffer for results is mapped only once a call has needed it.
CHANNEL = "/memfd:plcuda"
RESULT_BUFFER = Holdings({f"mapping of {CHANNEL}": 1})

# A worker keeps this many functions and kernels of queries loaded, with a few mappings each.
MOST_MODULES = 64 + 64
MODULE = f"{CHANNEL}-module"
MODULES = Holdings(
    {f"descriptor of {MODULE}": MOST_MODULES, f"mapping of {MODULE}": 6 * MOST_MODULES}
)


def gpu_megabytes() -> int:
    """Of all GPUs: in a container, nvidia-smi may list no processes."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, subprocess.check_output(query, text=True, timeout=60).split()))


def lanes_of(process: Process) -> int:
    """Of a worker or an agent, which keeps as many as it has ever needed at once."""
    if process.role == "agent":
        return process.threads
    return max(1, min(process.threads, holdings_of(process.pid)[f"descriptor of {CHANNEL}"]))


def use_everything(actor: Actor) -> None:
    """Leaves any backend holding the same things, whatever it has been through."""
    actor.run("DISCARD ALL")
    for kind in schema.FUNCTIONS:
        compare_call(actor, schema.ANCHOR, kind)
        submit = f"plcuda.submit('{schema.digest_function(kind)}', '{schema.ANCHOR}'::reggstore)"
        actor.run(f"SELECT plcuda.result({submit}, NULL::bigint)")
    actor.run(f"SELECT plcuda.gstore_release(plcuda.gstore_export('{schema.ANCHOR}'))")
    for query in (totals_query(0), selection_query(0)):
        plan = str(actor.rows(f"EXPLAIN ANALYZE {query.format(schema.ANCHOR)}"))
        if "Kernel Time" not in plan or "Answered in PostgreSQL" in plan:
            raise Failure(f"a query did not use the device: {plan}")


class Inspector:
    def __init__(self, report: Report, device: str) -> None:
        """Make it before the cluster starts."""
        self._report = report
        self._has_gpu = device == "gpu"
        self._shared_files = set(Path("/dev/shm").iterdir())
        self._bare_megabytes = gpu_megabytes() if self._has_gpu else 0
        self._fresh: defaultdict[str, Holdings] = defaultdict(Holdings)

    def note_fresh_state(self, cluster: Cluster, probe: Actor) -> None:
        self._cluster = cluster
        self._postmaster = cluster.postmaster_pid()
        self._server_user = cluster.data.stat().st_uid
        probe.insist("use everything", lambda: use_everything(probe))
        assert probe.backend
        self._fresh["backend"] = holdings_of(probe.backend) + RESULT_BUFFER
        for process in self._running("worker", "agent"):
            self._fresh[process.role] |= holdings_of(process.pid)
        with self._bring_to_rest([probe]):
            for role, pid in self._services().items():
                self._fresh[role] = holdings_of(pid)
            self._resting_megabytes = gpu_megabytes() if self._has_gpu else 0

    def watch_orphans(self, is_over: threading.Event) -> None:
        """Whatever is killed, its children have to go with it."""
        first_seen: dict[int, float] = {}
        while not is_over.wait(1):
            now = time.monotonic()
            left = orphans(self._postmaster)
            first_seen = {each.pid: first_seen.get(each.pid, now) for each in left}
            for each in left:
                if now - first_seen[each.pid] > PATIENCE_SECONDS:
                    raise Failure(f"leak: {each} has outlived its parent")

    def check_clients(self, actors: list[Actor]) -> None:
        """After each has been through `use_everything`, and the stores have been dropped."""
        for actor in actors:
            assert actor.backend
            self._expect_fresh(f"the backend of {actor.name}", "backend", actor.backend)
        with self._cluster.connect() as observer:
            busy = "SELECT * FROM plcuda.activity WHERE state <> 'idle' OR device_memory > 0"
            self._expect_none("busy or holding memory", lambda: observer.execute(busy).fetchall())
            self._expect_none("workers that the dispatcher has lost", lambda: self._lost(observer))
        for process in self._running("worker", "agent"):
            self._expect_fresh(str(process), process.role, process.pid, lanes_of(process))
        self._expect_none("zombies and strays", self._strays)

    def check_services(self, actors: list[Actor]) -> None:
        with self._bring_to_rest(actors) as observer:
            images = f"""SELECT * FROM plcuda.gstore_images WHERE exported OR reference_count > 0
                         OR store::text IS DISTINCT FROM '{schema.ANCHOR}'"""
            for role, pid in self._services().items():
                self._expect_fresh(f"the {role}", role, pid)
            self._expect_gpu_memory("with only the keeper", self._resting_megabytes)
            self._expect_none("images", lambda: observer.execute(images).fetchall())
            observer.execute(f"DROP FOREIGN TABLE {schema.ANCHOR}")
        self._expect_none("processes with nothing to do", self._all_of_plcuda)

    def check_cache(self, directory: Path) -> None:
        """After a compile, which is when the remains of interrupted ones are removed."""
        self._expect_none("scratch directories", lambda: list(directory.glob("*.tmp")))

    def check_machine(self) -> None:
        """After the server has stopped."""
        self._expect_none("processes after the server's end", lambda: orphans(None))
        self._expect_none("files in /dev/shm", self._new_shared_files)
        self._expect_gpu_memory("after the server's end", self._bare_megabytes)

    def _bring_to_rest(self, actors: list[Actor]) -> Connection:
        """Leaves only the services: the anchor keeps the keeper, and an observer the dispatcher."""
        observer = self._cluster.connect()
        observer.execute("TABLE plcuda.activity")
        backends = [actor.backend for actor in actors if actor.backend]
        for actor in actors:
            actor.disconnect()
        self._expect_none("backends", lambda: list(filter(processes.exists, backends)))
        self._expect_none("agents", lambda: self._running("agent"))
        for worker in self._running("worker"):
            processes.kill_unless_gone(worker.pid)
        self._expect_none("dead workers", lambda: self._running("worker"))
        self._expect_none("activity", lambda: observer.execute("TABLE plcuda.activity").fetchall())
        return observer

    def _running(self, *roles: str) -> list[Process]:
        return [each for each in descendants(self._postmaster) if each.role in roles]

    def _all_of_plcuda(self) -> list[Process]:
        return [each for each in descendants(self._postmaster) if each.name != "postgres"]

    def _services(self) -> dict[str, int]:
        pids = {"postmaster": self._postmaster}
        for role in ("keeper", "dispatcher"):
            if len(found := self._running(role)) != 1:
                raise Failure(f"there are {len(found)} processes of the {role}")
            pids |= {role: found[0].pid, f"{role}'s supervisor": found[0].parent}
        return pids

    def _lost(self, observer: Connection) -> set[int]:
        known = {pid for (pid,) in observer.execute("SELECT worker_pid FROM plcuda.activity")}
        return {worker.pid for worker in self._running("worker")} - known

    def _strays(self) -> list[Process]:
        roles = ("postgres", "keeper", "dispatcher", "worker", "agent")
        tree = descendants(self._postmaster)
        strays = [each for each in tree if each.is_zombie or each.role not in roles]
        return strays + orphans(self._postmaster)

    def _new_shared_files(self) -> list[Path]:
        """Other servers on this machine make files too, and plcuda makes none of their kind."""
        return [
            path
            for path in set(Path("/dev/shm").iterdir()) - self._shared_files
            if not path.name.startswith("PostgreSQL.")
            and os.lstat(path).st_uid == self._server_user
        ]

    def _expect_fresh(self, who: str, role: str, pid: int, lanes: int = 1) -> None:
        allowed = Holdings({kind: count * lanes for kind, count in self._fresh[role].items()})
        if role == "worker":
            allowed |= MODULES
        if self._has_gpu and role in ("keeper", "worker"):
            drivers = filter(DRIVER_KINDS.search, holdings_of(pid))
            allowed += Holdings(dict.fromkeys(drivers, DRIVER_DESCRIPTORS))
        self._expect_none(f"held by {who}", lambda: excess(holdings_of(pid), allowed))

    def _expect_gpu_memory(self, when: str, before: int) -> None:
        if self._has_gpu:
            self._expect_none(
                f"MiB of GPU memory {when}",
                lambda: max(0, gpu_megabytes() - before - DRIVER_MEGABYTES),
            )
            self._report.notes.append(
                f"GPU memory {when}: {gpu_megabytes()} MiB, and {before} MiB before the trial."
            )

    def _expect_none(self, what: str, find: Callable[[], object]) -> None:
        """Much is given back only after a few idle seconds."""
        try:
            processes.wait_until(lambda: not find(), PATIENCE_SECONDS)
        except TimeoutError:
            self._report.fail(f"leak: {what}: {find()}")
