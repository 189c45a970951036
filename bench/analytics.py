"""plcuda_ml as whole statements, against PyTorch on the same rows and against the floors."""

import importlib.util
import math
import multiprocessing
import statistics
import struct
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray

import plcuda
from bench.calls import value
from bench.report import Figure, Report, figures, seconds
from bench.stores import (
    DATABASE,
    create_store,
    expect,
    read_seconds,
    scratch_database,
    server_seconds,
    statement,
)
from bench.summary import Work
from tools.cluster import PROJECT, Cluster, Connection
from tools.gpu import usable_device

ON_GPU = usable_device() == "gpu"
DIVISOR = 1 if ON_GPU else 100
ROWS = 10_000_000 // DIVISOR
LABELLED_ROWS = 40_000_000 // DIVISOR
BATCH_ROWS = 500_000 // DIVISOR
MANY_QUERIES = 1000 if ON_GPU else 100
K = 10
CLUSTERS = 64

Columns = dict[str, NDArray[Any]]


def scalars(width: int) -> list[str]:
    return [f"x{j}" for j in range(width)]


STORES = {
    "vectors": "(id int, tenant int, v real[])",
    "prints": "(id int, v bit(1024))",
    "points": f"({' real, '.join(scalars(32))} real)",
    "point_arrays": "(x real[])",
    "samples": f"(y bool, {' real, '.join(scalars(16))} real)",
    "sample_arrays": "(y bool, x real[])",
}


def fingerprints(random: np.random.Generator, count: int) -> NDArray[np.uint8]:
    """An eighth of the bits are set."""
    packed: NDArray[np.uint8] = np.bitwise_and.reduce(
        random.integers(0, 256, (3, count, 128), np.uint8)
    )
    return packed


def batches(store: str) -> Iterator[Columns]:
    random = np.random.default_rng(0)
    is_labelled = store.startswith("sample")
    for first in range(0, LABELLED_ROWS if is_labelled else ROWS, BATCH_ROWS):
        ids = np.arange(first, first + BATCH_ROWS, dtype=np.int32)
        if store == "prints":
            yield {"id": ids, "v": fingerprints(random, BATCH_ROWS)}
            continue
        width = 128 if store == "vectors" else 16 if is_labelled else 32
        x = random.standard_normal((BATCH_ROWS, width), np.float32)
        if store == "vectors":
            yield {"id": ids, "tenant": random.integers(0, 100, BATCH_ROWS, np.int32), "v": x}
            continue
        columns = (
            {"x": x} if store.endswith("arrays") else dict(zip(scalars(width), x.T, strict=True))
        )
        if is_labelled:
            columns["y"] = random.logistic(size=BATCH_ROWS) < (x * np.linspace(-1, 1, width)).sum(1)
        yield columns


def fill(dsn: str, store: str) -> None:
    with psycopg.connect(dsn, autocommit=True) as db:
        for batch in batches(store):
            plcuda.load(db, store, batch, progress=False)
        db.execute("SELECT plcuda.gstore_prewarm(%s)", [store])


def load(db: Connection) -> None:
    db.execute("CREATE EXTENSION plcuda_ml")
    for name, columns in STORES.items():
        create_store(db, name, columns, durable=False)
    with ProcessPoolExecutor(len(STORES), multiprocessing.get_context("spawn")) as pool:
        filling = pool.map(partial(fill, db.info.dsn), STORES)
        for script in ["pure_read", *(["tensor_floor"] if ON_GPU else [])]:
            db.execute((PROJECT / f"bench/{script}.sql").read_bytes())
        list(filling)


def binary_array(values: NDArray[Any]) -> bytes:
    """A real[] as a client sends it. Parsing its text would take longer than the search."""
    extents = [number for extent in values.shape for number in (extent, 1)]
    head = struct.pack(f">{3 + len(extents)}i", values.ndim, 0, 700, *extents)
    elements = np.empty(values.size, [("size", ">i4"), ("value", ">f4")])
    elements["size"], elements["value"] = 4, values.ravel()
    return head + elements.tobytes()


def binary_bits(packed: NDArray[np.uint8]) -> bytes:
    head = struct.pack(">5i", 1, 0, 1562, len(packed), 1)
    return head + b"".join(struct.pack(">2i", 4 + len(p), 8 * len(p)) + p.tobytes() for p in packed)


class Contest:
    def __init__(self, db: Connection, report: Report) -> None:
        self.db = db
        self.report = report
        warnings.simplefilter("error" if ON_GPU else "ignore", plcuda.HostFallbackWarning)
        db.execute("SET client_min_messages = error")  # Stopping early draws a warning.

    def tensor(self, store: str, column: str) -> Any:
        import torch

        with plcuda.open(self.db, store, [column]) as snapshot:
            return torch.as_tensor(snapshot[column], device=snapshot.device)

    def reading(self, size: int) -> dict[str, Callable[[], float]]:
        return {"reading the data once": partial(read_seconds, self.db, size)}

    def multiplying(self, steps: int, as_bits: bool) -> dict[str, Callable[[], float]]:
        query = f"SELECT tensor_seconds({ROWS * MANY_QUERIES * steps}, {as_bits})"
        return {"the products alone": partial(value, self.db, query)} if ON_GPU else {}

    def compare(
        self,
        title: str,
        ours: dict[str, Callable[[], Any]],
        peers: dict[str, Callable[[], Any]],
        floors: dict[str, Callable[[], float]],
        factor: float,
        steps: int = 1,
        headline: Work | None = None,
    ) -> list[Figure]:
        def timed(action: Callable[[], Any], repeats: int) -> float:
            return statistics.median(seconds(action) for _ in range(repeats)) / steps

        repeats = 9 if ON_GPU and steps == 1 else 1
        actions = {name: partial(timed, action, repeats) for name, action in (ours | peers).items()}
        timings = figures(actions | floors, rounds=3)
        self.report.section(title, *timings)
        best_peer = min(timings[len(ours) : len(actions)], key=lambda each: each.value)
        for timing in timings[: len(ours)]:
            self.report.faster(timing, best_peer, factor if ON_GPU else None)
        if headline and floors:
            self.report.headline(headline, timings[0], best_peer, timings[-1])
        return timings

    def knn(self) -> None:
        from bench import analytics_peers as peers

        x = self.tensor("vectors", "v")
        ids = self.tensor("vectors", "id").cpu().numpy()
        queries = np.random.default_rng(1).standard_normal((MANY_QUERIES, 128), np.float32)
        search = f"SELECT * FROM plcuda_ml.knn('vectors', 'id', 'v', $1, {K}{{}})"
        for given, factor in [(queries[:1], 2), (queries, 4)]:
            ours = statement(self.db, search.format(""), binary_array(given))
            forms = peers.knn(x, x.new_tensor(given), K)
            result = ours()
            found = {(i // K, int(result.get_value(i, 1))) for i in range(result.ntuples)}
            theirs = {(i, ids[row]) for i, rows in enumerate(forms["PyTorch"]()) for row in rows}
            expect("99.9% agreeing with PyTorch", len(found & theirs) >= 0.999 * len(theirs), True)

            is_one = len(given) == 1
            floors = self.reading(ROWS * 512) if is_one else self.multiplying(8, False)
            title = f"The {K} nearest of {ROWS:,} x 128. Queries: {len(given):,}"
            work = Work.ONE_SEARCH if is_one else Work.MANY_SEARCHES
            timings = self.compare(title, {"plcuda_ml.knn": ours}, forms, floors, factor, 1, work)
            self.report.faster(timings[0], timings[1])
            if floors:
                self.report.at_most(timings[0], timings[-1], 1.3 if is_one and ON_GPU else None)
            if is_one:
                self.one_query(search, given, timings[0])

    def one_query(self, search: str, query: NDArray[Any], whole: Figure) -> None:
        where = ", 'l2', plcuda.gstore_where('vectors', 'tenant = $1', 7)"
        filtered = statement(self.db, search.format(where), binary_array(query))
        expect("the filtered search", filtered().ntuples, K)
        as_text = search.format("").replace("$1", f"'{{{','.join(map(str, query[0]))}}}'")
        (narrow,) = figures({"with a filter that passes 1%": partial(seconds, filtered)}, 25)
        self.report.show(Figure("inside the server", server_seconds(self.db, as_text)), narrow)
        self.report.faster(narrow, Figure("without", whole.value), 3)

    def tanimoto(self) -> None:
        from bench import analytics_peers as peers

        packed = self.tensor("prints", "v")
        queries = fingerprints(np.random.default_rng(1), MANY_QUERIES)
        search = f"SELECT * FROM plcuda_ml.knn_bits('prints', 'id', 'v', $1, {K})"
        ours = statement(self.db, search, binary_bits(queries))
        forms = peers.tanimoto(packed, packed.new_tensor(queries), K)
        result = ours()
        for i, rows in enumerate(forms["PyTorch"]()):
            a, b = np.unpackbits(packed[rows[0]].cpu().numpy()), np.unpackbits(queries[i])
            lead = (a ^ b).sum() / (a | b).sum() - float(result.get_value(i * K, 2))
            expect("being as near as half precision can tell", -1e-6 < lead < 1e-3, True)
        title = f"Tanimoto: the {K} nearest of {ROWS:,} x 1,024 bits, for {MANY_QUERIES:,} queries"
        self.compare(title, {"plcuda_ml.knn_bits": ours}, forms, self.multiplying(4, True), 3)

    def trainings(self, query: str, kind: str, width: int, *given: bytes) -> dict[str, Any]:
        layouts = {"columns": ("s", ",".join(scalars(width))), "an array": ("_arrays", "x")}
        return {
            f"plcuda_ml, from {name}": statement(
                self.db, query.format(kind + ending, names), *given
            )
            for name, (ending, names) in layouts.items()
        }

    def kmeans(self) -> None:
        from bench import analytics_peers as peers

        x = self.tensor("point_arrays", "x")
        init = x[:CLUSTERS]
        for steps in [20, 1]:
            query = f"""SELECT inertia FROM plcuda_ml.kmeans_train(
                '{{}}', '{{{{{{}}}}}}', {CLUSTERS}, {steps}, 0, init => $1)"""
            ours = self.trainings(query, "point", 32, binary_array(init.cpu().numpy()))
            forms = peers.kmeans(x, init, steps)
            inertias = [float(run().get_value(0, 0)) for run in ours.values()]
            inertias += [run() for run in forms.values()]
            expect(
                f"{inertias} agreeing",
                math.isclose(min(inertias), max(inertias), rel_tol=1e-4),
                True,
            )
            title = (
                f"k-means on {ROWS:,} x 32, k = {CLUSTERS}: {steps} steps and the inertia, per step"
            )
            work = Work.KMEANS if steps > 1 else None
            self.compare(title, ours, forms, self.reading(ROWS * 128), 5, steps, work)
        seeding = f"SELECT plcuda_ml.kmeans_train('point_arrays', '{{x}}', {CLUSTERS}, 0)"
        self.report.show(*figures({"k-means++": partial(seconds, statement(self.db, seeding))}, 1))

    def newton(self) -> None:
        from bench import analytics_peers as peers

        x = self.tensor("sample_arrays", "x")
        y = self.tensor("sample_arrays", "y").float()
        for steps in [6, 1]:
            query = f"""SELECT unnest(coefficients)
                FROM plcuda_ml.logreg_train('{{}}', 'y', '{{{{{{}}}}}}', {steps}, 0)"""
            ours = self.trainings(query, "sample", 16)
            forms = peers.newton(x, y, steps)
            for run in ours.values():
                result = run()
                found = [float(result.get_value(i, 0)) for i in range(result.ntuples)]
                for theirs in forms.values():
                    np.testing.assert_allclose(found, theirs(), atol=1e-3)
            title = f"Logistic regression on {LABELLED_ROWS:,} x 16: {steps} Newton steps, per step"
            self.compare(title, ours, forms, self.reading(LABELLED_ROWS * 65), 5, steps)


Sections = Sequence[Callable[[Contest], None]]
SECTIONS = (Contest.knn, Contest.tanimoto, Contest.kmeans, Contest.newton)


def measure(db: Connection, report: Report, sections: Sections) -> None:
    import torch

    contest = Contest(db, report)
    for section in sections:
        with report.surviving(section.__name__):
            section(contest)
        torch.cuda.empty_cache()


def run(cluster: Cluster, report: Report, sections: Sections = SECTIONS) -> None:
    if not importlib.util.find_spec("torch"):
        report.skipped("plcuda_ml", "needs PyTorch")
        return
    with scratch_database(cluster), cluster.connect(DATABASE) as db:
        load(db)
        measure(db, report, sections)
