"""The descriptors and shared memory that a process holds, counted by kind."""

import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

Holdings = Counter[str]

# PostgreSQL opens and closes these as it sees fit.
SERVERS_OWN = re.compile(r"/(base|global|pg_wal|pg_xact)/|/dev/shm/PostgreSQL\.|/dev/zero|/SYSV")
# NVIDIA's driver maps its devices as it sees fit. What that holds shows in the GPU's memory.
DRIVERS_OWN = re.compile(r"/dev/nvidia")


def kind_of(path: str) -> str:
    return re.sub(r":\[\d+\]| \(deleted\)|(?<=^/proc)/\d+", "", path)


def holdings_of(pid: int) -> Holdings:
    """Empty if the process has gone."""
    held: Holdings = Counter()
    with suppress(FileNotFoundError, ProcessLookupError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if not SERVERS_OWN.search(path := os.readlink(descriptor)):
                    held[f"descriptor of {kind_of(path)}"] += 1
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            _, access, _, _, _, *paths = line.split(maxsplit=5)
            path = "".join(paths)
            is_shared = access.endswith("s") or path.startswith("/memfd:")
            if is_shared and not SERVERS_OWN.search(path) and not DRIVERS_OWN.search(path):
                held[f"mapping of {kind_of(path)}"] += 1
    return held


def excess(held: Holdings, allowed: Holdings) -> dict[str, str]:
    return {kind: f"{held[kind]} for {allowed[kind]}" for kind in held - allowed}
