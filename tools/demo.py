"""A dot product in PL/CUDA on a throwaway cluster, checked against SQL."""

import math
import sys
import time

import psycopg

from tools.cluster import PROJECT, Connection, temporary_cluster
from tools.gpu import gpu_description, usable_device

EXAMPLE = "examples/dot_product.sql"
ROWS = 10_000


def show(connection: Connection, query: str, note: str = "") -> float:
    start = time.perf_counter()
    ((value,),) = connection.execute(query.encode()).fetchall()
    print(f"\n{query};\n  {value:.4f}  ({(time.perf_counter() - start) * 1e3:.1f} ms{note})")
    return float(value)


def demonstrate(connection: Connection) -> bool:
    print(f"Compiling {EXAMPLE}")
    connection.execute((PROJECT / EXAMPLE).read_bytes())
    if usable_device() == "gpu":
        print(f"Running on {gpu_description()}")
    else:
        print("Running on the CPU device: this machine has no NVIDIA GPU with a toolkit.")

    connection.execute(
        "CREATE TABLE pairs AS SELECT random()::real AS x, random()::real AS y "
        f"FROM generate_series(1, {ROWS})".encode()
    )
    query = "SELECT gpu_dot_product(array_matrix(x), array_matrix(y)) FROM pairs"
    answers = [show(connection, query, ", starting the worker"), show(connection, query)]
    expected = show(connection, "SELECT sum(x::float8 * y) FROM pairs")
    return all(math.isclose(answer, expected, rel_tol=1e-5) for answer in answers)


def main() -> None:
    with temporary_cluster() as cluster, cluster.connect() as connection:
        try:
            agrees = demonstrate(connection)
        except psycopg.Error as error:
            sys.exit(f"ERROR:  {error}")
    if not agrees:
        sys.exit("\nPL/CUDA and SQL disagree.")
    print("\nPL/CUDA and SQL agree.")


if __name__ == "__main__":
    main()
