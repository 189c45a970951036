"""gstore_fdw tables as arguments: loading their images, reading them, and keeping them current."""

import os
from concurrent.futures import ThreadPoolExecutor

from bench import store_changes, store_large
from bench.report import Report
from bench.stores import DATABASE, scratch_database
from tools.cluster import PROJECT, Cluster
from tools.gpu import usable_device

NARROW_ROWS = 100_000_000
EMBEDDING_ROWS = 1_000_000
LARGE_ROWS = 1_080_000  # 4.46 GB, of which the last 4% lies beyond 2^32 bytes.
CPU_DIVISOR = 20


def create_functions(cluster: Cluster) -> None:
    with cluster.connect(DATABASE) as db:
        for script in ["store_images", "pure_read"]:
            db.execute((PROJECT / f"bench/{script}.sql").read_bytes())


def run(cluster: Cluster, report: Report) -> None:
    on_gpu = usable_device() == "gpu"
    divisor = 1 if on_gpu or os.environ.get("FULL_SIZE") else CPU_DIVISOR
    if not on_gpu:
        sizes = "full size" if divisor == 1 else f"1/{divisor} of their size (FULL_SIZE=1 for all)"
        print(f"\nStores on the CPU device, at {sizes}. The targets are set for a GPU.")
    large_rows = LARGE_ROWS // divisor

    with scratch_database(cluster):
        with cluster.connect(DATABASE) as db:
            with ThreadPoolExecutor() as pool:  # Neither of these is timed.
                compiling = pool.submit(create_functions, cluster)
                store_changes.load_narrow(db, NARROW_ROWS // divisor)
                compiling.result()
            store_changes.append(db, NARROW_ROWS // divisor, report)
            store_changes.merge(db, EMBEDDING_ROWS // divisor, report)
            store_large.load(db, large_rows)
        store_large.first_use(cluster, large_rows, report)
        with cluster.connect(DATABASE) as db:
            store_large.warm_call(db, report)
            store_large.bandwidth(db, large_rows, report)
            store_large.right_answers(db, large_rows, divisor == 1, report)
            db.execute("SELECT plcuda.gstore_evict('large')")
