"""Runs the named suites, or all of them. A suite is a module here with a `run(cluster, report)`."""

import importlib
import importlib.util
import os
import sys
from functools import partial
from pathlib import Path

from bench.report import Report
from bench.summary import Row, Summary, Work
from tools.cluster import PROJECT, temporary_cluster
from tools.gpu import gpu_description, usable_device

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
FIGURES = PROJECT / "build/headline.json"


def cpu_description() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else os.uname().machine}, {os.cpu_count()} cores"


def keep_headline(summary: Summary, work: Work, row: Row) -> None:
    """Saves at once, so that a run that is cut short leaves what it has measured."""
    if usable_device() == "gpu":  # The CPU device does the same work on fewer rows.
        summary.rows[work] = row
        summary.save(FIGURES)


def publish(summary: Summary) -> None:
    """Only a run that has measured every row replaces the README's chart."""
    print(f"\n{summary.as_markdown()}\n\nSaved in {FIGURES}")
    if summary.missing:
        print("Some of the README's rows were not measured, so its chart stays as it is.")
    elif not importlib.util.find_spec("matplotlib"):
        print("Where there is matplotlib, draw the chart with: tools/python -m bench.chart FILE")
    else:
        from bench import chart

        chart.draw(summary, chart.CHART)
        print(f"Drew {chart.CHART}")


def main() -> None:
    chosen = sys.argv[1:] or SUITES
    # It creates some of the same functions as the others.
    if chosen != ["headline"] and not set(chosen) <= set(SUITES):
        sys.exit(f"Name any of these suites: {' '.join(SUITES)}. Or name headline alone.")
    with temporary_cluster({"shared_buffers": "2GB", "max_connections": "250"}) as cluster:
        with cluster.connect() as connection:
            version = "{}.{}".format(*divmod(connection.info.server_version, 10_000))
        machine = f"{gpu_description() or 'No GPU'}; {cpu_description()}; PostgreSQL {version}"
        print(machine)
        summary = Summary(machine)
        report = Report(partial(keep_headline, summary))
        for suite in chosen:
            importlib.import_module(f"bench.{suite}").run(cluster, report)
    print(f"\nTargets missed: {len(report.missed)}", *report.missed, sep="\n  ")
    if summary.rows:
        publish(summary)
    if report.failed:
        sys.exit(f"Failed: {'; '.join(report.failed)}")


if __name__ == "__main__":
    main()
