"""Runs the named suites, or all of them. A suite is a module here with a `run(cluster, report)`."""

import importlib
import os
import sys
from pathlib import Path

from bench.report import Report
from tools.cluster import temporary_cluster
from tools.gpu import gpu_description

SUITES = [
    "calls",
    "typed",
    "sharing",
    "cpu_device",
    "matrix",
    "store_writes",
    "store_images",
    "pushdown",
    "analytics",
    "client",
]


def cpu_description() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else os.uname().machine}, {os.cpu_count()} cores"


def main() -> None:
    chosen = sys.argv[1:] or SUITES
    if not set(chosen) <= set(SUITES):
        sys.exit(f"The suites are: {' '.join(SUITES)}")
    report = Report()
    with temporary_cluster({"shared_buffers": "2GB", "max_connections": "250"}) as cluster:
        with cluster.connect() as connection:
            version = connection.info.parameter_status("server_version")
        print(f"PostgreSQL {version}\nCPU: {cpu_description()}\nGPU: {gpu_description() or 'none'}")
        for suite in chosen:
            importlib.import_module(f"bench.{suite}").run(cluster, report)
    print(f"\nTargets missed: {len(report.missed)}", *report.missed, sep="\n  ")
    if report.failed:
        sys.exit(f"Failed: {'; '.join(report.failed)}")


if __name__ == "__main__":
    main()
