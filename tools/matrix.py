"""Runs a goal of make on several versions of PostgreSQL: tools/python -m tools.matrix check 15 18

Warnings are errors, and each version's tests of pg_upgrade start from the oldest.
"""

import os
import subprocess
import sys

from tools.conda import FetchError
from tools.postgres import SUPPORTED_VERSIONS, postgres_of_version


def main(goal: str, versions: list[int]) -> int:
    oldest = postgres_of_version(SUPPORTED_VERSIONS[0])
    servers = {version: postgres_of_version(version) for version in versions}
    environment = os.environ | {"OLD_PG_CONFIG": oldest.pg_config}
    outcomes = {}
    for version, postgres in servers.items():
        print(f"\n== PostgreSQL {version}, from {postgres.path('--bindir')}", flush=True)
        command = ["make", "--no-print-directory", goal, "WERROR=1"]
        command.append(f"PG_CONFIG={postgres.pg_config}")
        outcomes[version] = subprocess.call(command, env=environment)
    print()
    for version, status in outcomes.items():
        print(f"PostgreSQL {version}: {'FAILED' if status else 'passed'}")
    return int(any(outcomes.values()))


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1], [int(word) for word in sys.argv[2:]] or [*SUPPORTED_VERSIONS]))
    except FetchError as error:
        sys.exit(f"{error}. Install micromamba, or that version of PostgreSQL with its headers.")
