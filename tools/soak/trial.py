"""One run from start to end: setting up, the faults, and the checks after them."""

import shutil
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial

from tools import processes
from tools.cluster import PROJECT, temporary_cluster
from tools.soak import schema
from tools.soak.actor import Actor, Scene
from tools.soak.author import Author
from tools.soak.cache_disk import CacheDisk
from tools.soak.caller import HOST_MEMORY_LIMIT, Caller
from tools.soak.comparisons import compare_scan
from tools.soak.excuses import Fault
from tools.soak.faults import Injector, disturb_cache
from tools.soak.leaks import Inspector, use_everything
from tools.soak.process_tree import adopt_orphans
from tools.soak.reader import Reader
from tools.soak.report import Failure, Report, expect_equal
from tools.soak.server_log import unexplained_lines
from tools.soak.writer import Writer, own_store

HANG_SECONDS = 90

# Between two faults. A worker on a GPU takes up to a second to start, and should get to work too.
MEAN_GAP_SECONDS = {"cpu": 0.5, "gpu": 1.2}


@dataclass(frozen=True)
class Options:
    seconds: int
    seed: int
    device: str
    actors: int

    def as_flags(self) -> str:
        return " ".join(f"--{name} {value}" for name, value in asdict(self).items())

    def settings(self) -> dict[str, str]:
        return {
            "statement_timeout": f"{2 * HANG_SECONDS}s",
            "max_wal_size": "128MB",  # For checkpoints in mid-run, and short recoveries.
            "autovacuum_naptime": "5s",
            "max_parallel_workers_per_gather": "0",
            "plcuda.device_type": self.device,
            "plcuda.max_workers": str(self.actors + 1),  # Fewer than want one.
            "plcuda.idle_timeout": "0",  # A worker's exit would hide what it has leaked.
            "plcuda.host_memory_limit": f"{HOST_MEMORY_LIMIT >> 20}MB",
            "plcuda.cache_size": "64MB",
            "plcuda.pushdown_min_rows": "1",
        }


class Trial:
    def __init__(self, options: Options, scene: Scene, disk: CacheDisk) -> None:
        self._options = options
        self._scene = scene
        self._disk = disk
        numbers = range(options.actors)
        self._author = Author(scene, "author")
        self._probe = Actor(scene, "probe")
        groups: list[list[Actor]] = [
            [Writer(scene, n), Reader(scene, f"reader {n}"), Caller(scene, f"caller {n}")]
            for n in numbers
        ]
        self._actors = [self._author, *(actor for group in groups for actor in group)]
        self._spared = [self._author, *(actor for group in groups[::2] for actor in group)]

    def run(self, inspector: Inspector) -> None:
        self._together([partial(self._create_function, kind) for kind in schema.FUNCTIONS])
        with self._scene.cluster.connect() as connection:
            schema.create_store(connection, schema.ANCHOR, 1000)
            for store in self._scene.stores:
                schema.create_store(connection, store, schema.FIXED_ROWS * (store == schema.COMMON))
        self._together([partial(inspector.note_fresh_state, self._scene.cluster, self._probe)])

        self._together(
            [
                self._inject_faults,
                partial(inspector.watch_orphans, self._scene.is_over),
                partial(disturb_cache, self._scene, self._disk, self._options.seconds),
                *(actor.act_until_over for actor in self._actors),
            ],
            2 * self._options.seconds,
        )

        # All must work again, in the connections that have been through it.
        self._together([actor.do_everything_once for actor in self._actors])
        self._together([partial(self._probe.insist, "last audit", self._audit_and_drop_stores)])
        self._together(
            [partial(each.insist, "use everything", partial(use_everything, each))
             for each in self._actors]
        )  # fmt: skip
        inspector.check_cache(self._disk.directory)
        inspector.check_clients(self._actors)
        inspector.check_services([*self._actors, self._probe])

    def _create_function(self, kind: str) -> None:
        with self._scene.cluster.connect() as connection:
            # Such as that a concurrent function will not run in the shared worker.
            connection.add_notice_handler(
                lambda notice: self._scene.report.fail(f"{kind}: {notice.message_primary}")
            )
            schema.create_function(connection, kind)

    def _inject_faults(self) -> None:
        gap = MEAN_GAP_SECONDS[self._options.device]
        try:
            Injector(self._scene, self._actors, self._spared, gap).run(self._options.seconds)
            with suppress(TimeoutError):  # A short trial on a slow machine needs longer.
                processes.wait_until(
                    lambda: self._scene.report.failures or not self._luckless(), HANG_SECONDS
                )
            if not self._scene.report.failures and self._luckless():
                raise Failure(f"nothing succeeded for {', '.join(self._luckless())}")
        finally:
            self._scene.is_over.set()

    def _luckless(self) -> list[str]:
        return [actor.name for actor in self._actors if not actor.successes]

    def _audit_and_drop_stores(self) -> None:
        probe = self._probe
        with probe.transaction():
            for store in self._scene.stores:
                compare_scan(probe, store)
            fixed = f"SELECT count(*) FROM {schema.COMMON} WHERE owner = {schema.FIXED_OWNER}"
            expect_equal("rows that nobody changes", probe.value(fixed), schema.FIXED_ROWS)
            probe.run(f"DROP FOREIGN TABLE {', '.join(self._scene.stores)}")
        for table in ("gstore_versions", "gstore_chunks", "gstore_pages"):
            owners = probe.value(f"SELECT count(DISTINCT store::text) FROM plcuda.{table}")
            expect_equal(f"stores in {table}, which should be the anchor alone", owners, 1)

    def _together(self, jobs: list[Callable[[], None]], planned_seconds: float = 0) -> None:
        """Runs each on a thread, watches for hangs, and ends the trial if anything has failed."""
        report = self._scene.report

        def guarded(job: Callable[[], None]) -> None:
            with reporting_to(report):
                job()

        threads = [threading.Thread(target=guarded, args=[job], daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        deadline = time.monotonic() + planned_seconds + 3 * HANG_SECONDS
        for thread in threads:
            while thread.is_alive() and not report.failures:
                self._check_for_hangs(deadline)
                thread.join(0.5)
        if report.failures:
            raise Abandoned

    def _check_for_hangs(self, deadline: float) -> None:
        now = time.monotonic()
        busy = [(each, doing) for each in [*self._actors, self._probe] if (doing := each.activity)]
        if now > deadline or any(now - since > HANG_SECONDS for _, (_, since) in busy):
            lines = [
                f"  {actor.name} (backend {actor.backend}), {now - since:.0f} s in {name}: "
                f"{actor.last_statement:.200}"
                for actor, (name, since) in busy
            ]
            raise Failure("\n".join(["a hang", *lines]))


class Abandoned(Exception):
    """The report already says why."""


@contextmanager
def reporting_to(report: Report) -> Iterator[None]:
    try:
        yield
    except Abandoned:
        pass
    except Failure as failure:
        report.fail(str(failure))
    except Exception:
        report.fail(traceback.format_exc())


def run_trial(options: Options) -> Report:
    adopt_orphans()
    disk, report = CacheDisk(), Report()
    inspector = Inspector(report, options.device)
    stores = [schema.COMMON, *map(own_store, range(options.actors))]
    with temporary_cluster(options.settings()) as cluster, disk.under(cluster):
        scene = Scene(cluster, options.seed, stores, report)
        if disk.why_not_mounted:
            report.count_fault(Fault.FULL_CACHE, was_applied=False)
            report.notes.append(
                f"The cache's disk was NOT filled, for want of a tmpfs ({disk.why_not_mounted}). "
                "Its directory was made read-only instead."
            )
        try:
            with reporting_to(report):
                Trial(options, scene, disk).run(inspector)
        finally:
            scene.is_over.set()
        is_complete = not report.failures
        cluster.stop()
        if is_complete:
            inspector.check_machine()
        for line in unexplained_lines(cluster.log.read_text(errors="replace"), scene.history):
            report.fail(f"in the server's log: {line}")
        if report.failures:
            kept = shutil.copyfile(cluster.log, PROJECT / f"build/soak-{options.seed}.log")
            report.notes.append(f"The server's log is in {kept}.")
    return report
