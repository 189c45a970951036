"""Runs pgbench on one statement, and reads its log."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tools.cluster import Cluster

MOST_THREADS = 8


@dataclass(frozen=True)
class Load:
    statements_a_second: float
    longest_seconds: float


def run(cluster: Cluster, statement: str, clients: int, seconds: int) -> Load:
    """`:x` is a random number. Any error fails the run.

    The rate counts from when every client has had an answer, and so has warmed up.
    """
    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "script.sql")
        script.write_text(f"\\set x random(1, 1000000)\n{statement}\n")
        options = [f"--client={clients}", f"--jobs={min(clients, MOST_THREADS)}"]
        options += [f"--time={seconds}", "--protocol=prepared", "--no-vacuum", "--log"]
        result = subprocess.run(
            [cluster.installation.bindir / "pgbench", *options, f"--file={script}"],
            cwd=directory,
            env=cluster.client_environment(),
            capture_output=True,
            text=True,
        )
        if result.returncode != 0 or "failed transactions: 0 " not in result.stdout:
            raise RuntimeError(result.stdout + result.stderr[:2000])

        first_answers: dict[str, float] = {}
        ends = []
        longest = 0
        for log in Path(directory).glob("pgbench_log*"):
            for line in log.read_text().splitlines():
                client, _, microseconds, _, second, microsecond = line.split()
                ends.append(int(second) + int(microsecond) / 1e6)
                first_answers.setdefault(client, ends[-1])
                longest = max(longest, int(microseconds))
    if len(first_answers) != clients:
        raise RuntimeError(f"only {len(first_answers)} of {clients} clients were served")
    start = max(first_answers.values())
    return Load(sum(end > start for end in ends) / (max(ends) - start), longest / 1e6)
