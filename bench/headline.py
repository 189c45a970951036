"""Only the sections of the other suites that give the README's figures."""

from bench import analytics, calls, pushdown, sharing, typed
from bench.calls import Bare
from bench.report import Report
from bench.stores import DATABASE, scratch_database
from tools.cluster import Cluster
from tools.gpu import usable_device


def functions(cluster: Cluster, report: Report) -> None:
    bare = Bare(cluster.home)
    calls.create_functions(cluster)
    with report.surviving("The first call"):
        calls.first_call(cluster, bare, report)
    with report.surviving("A warm call"), cluster.connect() as db:
        calls.warm_call(db, bare, report)
    with report.surviving("Dot product"), cluster.connect() as db:
        for function in typed.functions("examples/typed_dot_product.sql"):
            db.execute(function.encode())
        typed.dot_products(db, bare, calls.LARGE, report)
    with report.surviving("Eight connections"), cluster.connect() as db:
        clock = sharing.create_functions(db)
        sharing.eight_connections(cluster, bare, clock, [1], report)


def query(cluster: Cluster, report: Report) -> None:
    with (
        pushdown.room_for_the_heap(cluster, pushdown.ROWS),
        scratch_database(cluster),
        report.surviving("Haversine"),
    ):
        pushdown.load(cluster, pushdown.ROWS)
        with cluster.connect(DATABASE) as db:
            pushdown.haversine(db, pushdown.ROWS, report)


def run(cluster: Cluster, report: Report) -> None:
    if usable_device() != "gpu":
        report.skipped("The README's figures", "no NVIDIA GPU with a toolkit")
        return
    with report.surviving("Setting up the functions"):
        functions(cluster, report)
    query(cluster, report)
    contest = analytics.Contest
    analytics.run(cluster, report, [contest.knn, contest.kmeans])
