"""Fetches pgvector for the tests if the server lacks it. Without it they skip a few."""

import shutil
import subprocess

from tools.cluster import FETCHED_PGVECTOR, has_pgvector, postgres_major_version

# conda-forge's last build for each major version of PostgreSQL.
BUILDS = {
    15: "0.5.1=he295718_0",
    16: "0.7.4=h2f8f9d6_0",
    17: "0.8.1=h64af21c_0",
    18: "0.8.1=ha802094_1",
}
TIMEOUT_SECONDS = 120


def fetch(build: str) -> bool:
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(FETCHED_PGVECTOR)]
    command += ["--override-channels", "--channel", "conda-forge", "--no-deps", f"pgvector={build}"]
    try:
        subprocess.run(command, timeout=TIMEOUT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        shutil.rmtree(FETCHED_PGVECTOR, ignore_errors=True)
        return False
    return True


if __name__ == "__main__" and not has_pgvector():
    build = BUILDS.get(postgres_major_version())
    if build and shutil.which("micromamba") and fetch(build):
        print(f"Fetched pgvector from conda-forge into {FETCHED_PGVECTOR}")
    else:
        print("No pgvector, and none from micromamba: its tests will be skipped.")
