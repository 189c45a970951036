"""The faults, and the errors that each one explains."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

# A signal takes a moment to arrive, and a process that holds a GPU takes longer to die.
AFTERMATH_SECONDS = 3

# In place of an SQLSTATE.
DISCONNECTED = "disconnected"
WARNING = "warning"


class Fault(StrEnum):
    KILL_WORKER = "SIGKILL worker"
    KILL_KEEPER = "SIGKILL keeper"
    KILL_DISPATCHER = "SIGKILL dispatcher"
    KILL_AGENT = "SIGKILL agent"
    KILL_SUPERVISOR = "SIGKILL supervisor"
    KILL_BACKEND = "SIGKILL backend"
    END_SUPERVISOR = "SIGTERM supervisor"
    END_BACKEND = "SIGTERM backend"
    CANCEL = "pg_cancel_backend"
    TIMEOUT = "statement_timeout"
    IDLE_EXIT = "short idle_timeout"
    FULL_CACHE = "cache disk full"
    READ_ONLY_CACHE = "cache read-only"


CRASHES = {Fault.KILL_SUPERVISOR, Fault.KILL_BACKEND}
END_THE_KEEPER = {Fault.KILL_KEEPER, Fault.END_SUPERVISOR, *CRASHES}
END_THE_DISPATCHER = {Fault.KILL_DISPATCHER, Fault.END_SUPERVISOR, *CRASHES}
END_A_WORKER = {Fault.KILL_WORKER, *END_THE_DISPATCHER}

# These explain nothing in any other backend than the one that they were aimed at.
AIMED = {Fault.END_BACKEND, Fault.CANCEL, Fault.TIMEOUT}

# An SQLSTATE, a pattern for the message, and the faults of which one must have been at work.
EXCUSES: list[tuple[str, str, set[Fault]]] = [
    (DISCONNECTED, "", {Fault.END_BACKEND, *CRASHES}),
    ("57P01", "", {Fault.END_BACKEND}),
    ("57P02", "", CRASHES),
    ("57014", "user request", {Fault.CANCEL}),
    ("57014", "statement timeout", {Fault.TIMEOUT}),
    ("38000", "terminated by signal 9", END_A_WORKER),
    ("58000", "could not start the PL/CUDA worker|worker ended before", END_A_WORKER),
    ("58000", "dispatcher ended", END_THE_DISPATCHER),
    ("58000", "keeper ended|image of a store went", END_THE_KEEPER),
    ("58000", "agent ended", {Fault.KILL_AGENT, *CRASHES}),
    ("53100", "", {Fault.FULL_CACHE}),
    ("58000", "Permission denied", {Fault.READ_ONLY_CACHE}),
    (WARNING, "because of crash of another server process", CRASHES),
    (WARNING, "without the device.*(disk is full|No space left)", {Fault.FULL_CACHE}),
    (WARNING, "without the device.*Permission denied", {Fault.READ_ONLY_CACHE}),
    (WARNING, "without the device.*(signal 9|PL/CUDA worker|dispatcher ended)", END_A_WORKER),
    (WARNING, "without the device.*keeper ended", END_THE_KEEPER),
]


@dataclass
class Injection:
    fault: Fault
    target: int | None
    end: float = math.inf


class History:
    def __init__(self) -> None:
        self._injections: list[Injection] = []

    @contextmanager
    def injecting(self, fault: Fault, target: int | None = None) -> Iterator[None]:
        injection = Injection(fault, target)
        self._injections.append(injection)
        try:
            yield
        finally:
            injection.end = time.monotonic()

    def targets(self, faults: set[Fault]) -> list[int | None]:
        return [each.target for each in self._injections if each.fault in faults]

    def explains(self, state: str, message: str, backend: int | None, since: float) -> bool:
        """Whether a fault can have caused this in an operation that began at `since`."""
        causes = {
            fault
            for excused, pattern, faults in EXCUSES
            if excused == state and re.search(pattern, message)
            for fault in faults
        }
        return any(
            each.fault in causes
            and each.end > since - AFTERMATH_SECONDS
            and (each.fault not in AIMED or each.target == backend)
            for each in reversed(self._injections)
        )
