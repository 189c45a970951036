"""The installations of PostgreSQL to build and test with."""

import functools
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tools import conda

SUPPORTED_VERSIONS = (15, 16, 17, 18)


@functools.cache
def _ask(program: str, option: str) -> str:
    return subprocess.check_output([program, option], text=True).strip()


@dataclass(frozen=True)
class Postgres:
    pg_config: str = os.environ.get("PG_CONFIG", "pg_config")

    def path(self, option: str) -> Path:
        return Path(_ask(self.pg_config, option))

    @property
    def version(self) -> int:
        return int(re.findall(r"\d+", _ask(self.pg_config, "--version"))[0])

    @property
    def has_pgvector(self) -> bool:
        return (self.path("--sharedir") / "extension/vector.control").exists()

    def is_complete(self) -> bool:
        """Whether it has both a server and the files to build for it."""
        try:
            parts = self.path("--bindir") / "initdb", self.path("--includedir-server") / "fmgr.h"
        except (OSError, subprocess.CalledProcessError):
            return False
        return all(part.exists() for part in parts)


def postgres_of_version(version: int) -> Postgres:
    """The machine's own if it has one, and otherwise conda-forge's."""
    for own in Postgres(), Postgres(f"/usr/lib/postgresql/{version}/bin/pg_config"):
        if own.is_complete() and own.version == version:
            return own
    prefix = conda.fetch(f"postgresql-{version}", f"postgresql={version}", "pgvector")
    return Postgres(str(prefix / "bin/pg_config"))
