"""The processes that this one has started, and all that they have."""

import ctypes
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    name: str
    is_zombie: bool
    threads: int

    @property
    def role(self) -> str:
        """Such as "keeper". The kernel keeps only the first 15 letters of a name."""
        roles = ("worker", "keeper", "dispatcher", "agent")
        return next((role for role in roles if f"plcuda-{role}"[:15] == self.name), self.name)

    def __str__(self) -> str:
        return f"{self.role} {self.pid}"


def adopt_orphans() -> None:
    """Makes a process that outlives its parent our child, so that it stays in sight."""
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))) != 0:
        raise OSError(ctypes.get_errno(), "could not become a subreaper")


def descendants(ancestor: int) -> list[Process]:
    """Zombies too, and from one pass over /proc."""
    children = defaultdict(list)
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(FileNotFoundError, ProcessLookupError):
            head, _, tail = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")
            if fields := tail.split():
                name, parent, threads = head.partition("(")[2], int(fields[1]), int(fields[17])
                children[parent].append(Process(int(pid), parent, name, fields[0] == "Z", threads))
    found = children.pop(ancestor, [])
    for process in found:
        found.extend(children.pop(process.pid, []))
    return found


def orphans(postmaster: int | None) -> list[Process]:
    """Reaps those that have ended, as init would. No other child of ours may be running."""
    left = []
    for process in descendants(os.getpid()):
        is_adopted = process.parent == os.getpid() and process.pid != postmaster
        if is_adopted and os.waitpid(process.pid, os.WNOHANG)[0] == 0:
            left.append(process)
    return left
