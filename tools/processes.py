"""What /proc says about the server's processes, for tests and benchmarks."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

WORKER_MEMORY_FD = 4


def _stat(pid: int) -> list[str]:
    """The fields after the program's name, or none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return []


def is_running(pid: int) -> bool:
    return _stat(pid)[:1] not in ([], ["Z"])


def exists(pid: int) -> bool:
    """Its first thread ends before the others have let go of the GPU."""
    return bool(_stat(pid))


def name(pid: int) -> str:
    try:
        return Path(f"/proc/{pid}/comm").read_text().strip()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def parent(pid: int) -> int:
    return int(_stat(pid)[1])


def children(pid: int) -> list[int]:
    pids = [int(entry) for entry in os.listdir("/proc") if entry.isdigit()]
    return [child for child in pids if _stat(child)[1:2] == [str(pid)] and is_running(child)]


def descendants(pid: int) -> list[int]:
    return [each for child in children(pid) for each in (child, *descendants(child))]


def kill(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)


def kill_unless_gone(pid: int) -> None:
    with suppress(ProcessLookupError):
        kill(pid)


def cpu_seconds(pid: int) -> float:
    """Of all its threads, to the nanosecond."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def status_bytes(pid: int, field: str) -> int:
    """A size from /proc/PID/status, such as RssAnon."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


def channel_bytes(worker: int) -> int:
    """The memory that a worker shares with its backend."""
    return os.stat(f"/proc/{worker}/fd/{WORKER_MEMORY_FD}").st_blocks * 512


def wait_until(condition: Callable[[], object], seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {seconds} s")
        time.sleep(0.01)
