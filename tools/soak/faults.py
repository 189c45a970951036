"""Injects faults at random, in stages that let ever more processes grow old."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress

from tools import processes
from tools.soak.actor import Actor, Scene
from tools.soak.cache_disk import CacheDisk
from tools.soak.excuses import CRASHES, Fault
from tools.soak.process_tree import descendants

ON_CLIENTS = [Fault.KILL_WORKER, Fault.KILL_AGENT, Fault.END_BACKEND, Fault.CANCEL]
ON_SERVICES = [Fault.KILL_KEEPER, Fault.KILL_DISPATCHER, Fault.END_SUPERVISOR]

# A share of the time, and a deck of faults. What a process leaks dies with it, so each stage spares
# more of them: half of the backends, then the services, then the workers and agents.
STAGES = [
    (0.3, [*ON_CLIENTS, *ON_SERVICES, *sorted(CRASHES)]),
    (0.3, [*ON_CLIENTS, *ON_SERVICES]),
    (0.25, ON_CLIENTS),
    (0.15, [Fault.CANCEL]),
]

RECOVERY_SECONDS = 60
SEARCH_SECONDS = 1


class Injector:
    def __init__(
        self, scene: Scene, actors: list[Actor], spared: list[Actor], mean_gap: float
    ) -> None:
        self._scene = scene
        self._actors = actors
        self._spared = spared
        self._mean_gap = mean_gap
        self._random = scene.random_for("faults")
        self._postmaster = scene.cluster.postmaster_pid()

    def run(self, seconds: float) -> None:
        """A stage that is too short for its whole deck runs over."""
        for share, deck in STAGES:
            end = time.monotonic() + share * seconds
            mean_gap = min(self._mean_gap, share * seconds / len(deck))
            for dealt, fault in enumerate(self._deal(deck)):
                if dealt >= len(deck) and time.monotonic() > end:
                    break
                gap = min(self._random.expovariate(1 / mean_gap), 4 * mean_gap)
                if self._scene.report.has_failed.wait(gap):
                    return
                self._scene.report.count_fault(fault, self._inject(fault, CRASHES.issubset(deck)))

    def _deal(self, deck: list[Fault]) -> Iterator[Fault]:
        yield from self._random.sample(deck, len(deck))
        weights = [0.5 if fault in CRASHES else 1 for fault in deck]
        while True:
            yield self._random.choices(deck, weights)[0]

    def _inject(self, fault: Fault, spares_nobody: bool) -> bool:
        place = self._random.random()
        give_up = time.monotonic() + SEARCH_SECONDS
        while not (targets := self._targets(fault, spares_nobody)):
            if time.monotonic() > give_up:
                return False
            time.sleep(0.05)
        target = targets[int(place * len(targets))]
        with self._scene.history.injecting(fault, target), suppress(ProcessLookupError):
            if fault == Fault.CANCEL:
                with self._scene.cluster.connect() as connection:
                    cancel = connection.execute("SELECT WHERE pg_cancel_backend(%s)", [target])
                    return cancel.rowcount == 1
            if fault in CRASHES:
                return self._crash(target)
            os.kill(target, signal.Signals[fault.split()[0]])
            return True
        return False

    def _targets(self, fault: Fault, spares_nobody: bool) -> list[int]:
        """Never any but descendants of our own postmaster."""
        tree = [each for each in descendants(self._postmaster) if not each.is_zombie]
        role = "backend" if fault == Fault.CANCEL else fault.split()[1]
        if role == "supervisor":
            # A worker bears the dispatcher's name until it has started its own program.
            parents = {each.parent for each in tree if each.role in ("keeper", "dispatcher")}
            return [each.pid for each in tree if each.pid in parents and each.role == "postgres"]
        if role != "backend":
            return [each.pid for each in tree if each.role == role]
        spared = [] if spares_nobody or fault == Fault.CANCEL else self._spared
        backends = {actor.backend for actor in self._actors if actor not in spared}
        return [each.pid for each in tree if each.pid in backends]

    def _crash(self, target: int) -> bool:
        log = self._scene.cluster.log
        start = log.stat().st_size

        def has_logged(words: str) -> bool:
            with log.open("rb") as file:
                file.seek(start)
                return words.encode() in file.read()

        processes.kill(target)
        processes.wait_until(lambda: not processes.exists(target), RECOVERY_SECONDS)
        self._scene.cluster.wait_until_ready()  # By now the postmaster has dealt with the death.
        if not has_logged(f"(PID {target}) was terminated"):
            return False  # It was exiting anyway.
        processes.wait_until(lambda: has_logged("ready to accept connections"), RECOVERY_SECONDS)
        return True


def disturb_cache(scene: Scene, disk: CacheDisk, seconds: float) -> None:
    """Writes fail for about a quarter of the time, in spells that can span a compile."""
    choices = scene.random_for("cache")
    spell = min(4, seconds / 6)
    while not scene.is_over.wait(choices.uniform(spell, 2 * spell)):
        with scene.history.injecting(disk.fault), disk.failing(choices):
            scene.report.count_fault(disk.fault)
            scene.is_over.wait(choices.uniform(0.2 * spell, spell))
