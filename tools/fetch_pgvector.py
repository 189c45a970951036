"""Fetches pgvector for the tests if the server lacks it. Without it they skip a few."""

from tools import conda
from tools.cluster import fetched_pgvector, has_pgvector
from tools.postgres import Postgres

# conda-forge's last build for each major version of PostgreSQL.
BUILDS = {
    15: "0.5.1=he295718_0",
    16: "0.7.4=h2f8f9d6_0",
    17: "0.8.1=h64af21c_0",
    18: "0.8.1=ha802094_1",
}

if __name__ == "__main__" and not has_pgvector():
    postgres = Postgres()
    prefix = fetched_pgvector(postgres)
    try:
        conda.install(prefix, "--no-deps", f"pgvector={BUILDS[postgres.version]}")
        print(f"Fetched pgvector from conda-forge into {prefix}")
    except (KeyError, conda.FetchError):
        print("No pgvector, and none from micromamba: its tests will be skipped.")
