"""The array-matrix functions beside core's array functions and a plain copy."""

from collections.abc import Callable
from functools import partial

from bench.report import Figure, Report, figures, seconds
from tools.cluster import Cluster, Connection
from tools.processes import status_bytes

ROWS = 10_000_000
SIDE = 4096
# Time in proportion to the input gives 1; time in proportion to its square gives 10.
LINEAR_TOLERANCE = 2

SETUP = f"""
CREATE SCHEMA matrix_bench;
CREATE UNLOGGED TABLE points AS
  SELECT random()::real AS x, random()::real AS y FROM generate_series(1, {ROWS});
CREATE UNLOGGED TABLE vectors AS
  SELECT id, array_fill(random()::real, ARRAY[64]) AS v FROM generate_series(1, 100000) AS id;

-- One palloc and one memcpy: the least that a function can do to return a new array.
CREATE FUNCTION copy_of(anyarray) RETURNS anyarray LANGUAGE internal STRICT AS 'byteasend';

CREATE FUNCTION random_matrix(height bigint, width integer) RETURNS real[] RETURN (
  SELECT array_matrix(VARIADIC r) FROM
    (SELECT array_agg(random()::real) AS r FROM generate_series(1, width)) AS one_row,
    generate_series(1, height));
"""


def connect(cluster: Cluster) -> Connection:
    connection = cluster.connect()
    connection.execute("SET search_path = matrix_bench, public")
    # Every figure is the work of one process.
    connection.execute("SET max_parallel_workers_per_gather = 0")
    return connection


def scalar(db: Connection, query: str) -> float:
    ((value,),) = db.execute(query).fetchall()
    return float(value)


def query_time(db: Connection, expression: str, source: str) -> Callable[[], float]:
    """Times a query whose result stays in the server."""
    query = f"SELECT pg_column_size({expression}) FROM {source}"
    return partial(seconds, partial(db.execute, query))


def aggregate_speed(db: Connection, report: Report) -> None:
    for ours, peer, scan, factor in [
        ("array_matrix(x)", "array_agg(x)", "count(x)", 1),
        ("array_matrix(x, y)", "array_agg(ARRAY[x, y])", "count(y)", 1.5),
    ]:
        matrix, core, floor = figures({e: query_time(db, e, "points") for e in (ours, peer, scan)})
        report.section(f"{ours} over {ROWS:,} rows of real", matrix, core, floor)
        report.faster(matrix, core, factor)
        report.at_most(matrix, floor)


def peak_memory(cluster: Cluster, aggregate: str) -> tuple[Figure, Figure]:
    """How far the aggregate raises a new backend's resident memory, and the size of its result."""
    with connect(cluster) as db:
        # Shared buffers and libraries count as resident once touched, so touch them first.
        db.execute(f"SELECT {aggregate} FILTER (WHERE x < 0.00001) FROM points")
        before = status_bytes(db.info.backend_pid, "VmRSS")
        result = scalar(db, f"SELECT pg_column_size({aggregate}) FROM points")
        peak = status_bytes(db.info.backend_pid, "VmHWM") - before
    return Figure(aggregate, peak, "B"), Figure("the result", result, "B")


def aggregate_memory(cluster: Cluster, report: Report) -> None:
    for ours, peer in [
        ("array_matrix(x)", "array_agg(x)"),
        ("array_matrix(x, y)", "array_agg(ARRAY[x, y])"),
    ]:
        matrix, result = peak_memory(cluster, ours)
        core, _ = peak_memory(cluster, peer)
        report.section(f"Peak memory of {ours} over {ROWS:,} rows", matrix, core, result)
        report.at_most(matrix, result, 2.2)
        report.at_most(matrix, core)


def expression_time(db: Connection, expression: str) -> Callable[[], float]:
    """Times an expression alone, once the columns of `operands` have been read into memory."""
    query = f"""
        SELECT extract(epoch FROM clock_timestamp() - started)
        FROM (SELECT started, pg_column_size({expression}) AS size
              FROM (SELECT *, clock_timestamp() AS started
                    FROM (SELECT copy_of(m) AS m, copy_of(half) AS half FROM operands OFFSET 0) a
                    OFFSET 0) b
              OFFSET 0) c
        WHERE size > 0"""
    return partial(scalar, db, query)


def memcpy_time(size: int) -> Callable[[], float]:
    """Times a copy between buffers that are already mapped, unlike a function's new result."""
    source, target = (memoryview(bytearray(fill * size)) for fill in (b"a", b"b"))
    return partial(seconds, partial(target.__setitem__, slice(None), source))


def store_operands(db: Connection, whole: str, half: str = "'{}'") -> None:
    db.execute(f"""
        DROP TABLE IF EXISTS operands;
        CREATE UNLOGGED TABLE operands (m real[], half real[]);
        ALTER TABLE operands ALTER m SET STORAGE EXTERNAL, ALTER half SET STORAGE EXTERNAL;
        INSERT INTO operands VALUES ({whole}, {half})""")


def reshaping(db: Connection, report: Report, height: int, width: int) -> None:
    """Each operation has a result of the same size as `m`."""
    store_operands(
        db, f"random_matrix({height}, {width})", f"random_matrix({height}, {width // 2})"
    )
    targets = {
        "transpose(m)": 2.5,
        "rbind(half, half)": 1.5,
        "cbind(half, half)": 1.5,
    }
    *operations, copy, floor = figures(
        {expression: expression_time(db, expression) for expression in targets}
        | {
            "copying m": expression_time(db, "copy_of(m)"),
            "memcpy into mapped memory": memcpy_time(height * width * 4),
        }
    )
    report.section(f"m is {height:,} x {width:,} real; half is half as wide", copy, floor)
    for operation in operations:
        report.section(f"{operation.name}, {height:,} x {width:,}", operation)
        report.at_most(operation, copy, targets[operation.name])


def linear_time(db: Connection, report: Report) -> None:
    for aggregate in ["array_matrix(VARIADIC v)", "rbind(v)", "cbind(v)"]:
        times = figures(
            {
                f"{call}, {count:,} inputs": query_time(
                    db, call, f"(TABLE vectors LIMIT {count}) t"
                )
                for call in (aggregate, "array_agg(v)", "count(v)")
                for count in (10_000, 100_000)
            },
            rounds=15,
        )
        few, many, _, core_many, *_ = times
        report.section(f"{aggregate} over vectors of 64 real", *times)
        report.at_most(many, Figure("ten times 10,000 inputs", 10 * few.value), LINEAR_TOLERANCE)
        report.at_most(many, core_many)


def stored_shape(db: Connection, report: Report) -> None:
    def per_call(call: str, repeats: int) -> Callable[[], float]:
        total = query_time(db, f"sum({call})", f"operands, generate_series(1, {repeats})")
        return lambda: total() / repeats

    # The second operand is just large enough to be stored out of line.
    store_operands(db, f"random_matrix({SIDE}, {SIDE})", "random_matrix(32, 32)")
    height, width, core, floor = figures(
        {
            "array_matrix_height(m)": per_call("array_matrix_height(m)", 10_000),
            "array_matrix_width(m)": per_call("array_matrix_width(m)", 10_000),
            "array_length(m, 1)": per_call("array_length(m, 1)", 1),
            "array_length of a stored 32 x 32 matrix": per_call("array_length(half, 1)", 10_000),
        }
    )
    report.section(f"Shape of a stored {SIDE:,} x {SIDE:,} matrix", height, width, core, floor)
    report.faster(height, core)
    report.at_most(height, floor)


def unnesting(db: Connection, report: Report) -> None:
    store_operands(db, "random_matrix(1000000, 1)")
    ours, core, floor = figures(
        {
            "matrix_unnest(m)": query_time(db, "sum(x)", "operands, matrix_unnest(m) AS (x real)"),
            "unnest(m)": query_time(db, "sum(x)", "operands, unnest(m) AS x"),
            "generate_series": query_time(db, "sum(x)", "generate_series(1, 1000000) AS x"),
        }
    )
    report.section("Summing 1,000,000 unnested rows", ours, core, floor)
    report.faster(ours, core)
    report.at_most(ours, floor)


def run(cluster: Cluster, report: Report) -> None:
    with connect(cluster) as db:
        db.execute(SETUP)
        db.execute("VACUUM (FREEZE, ANALYZE) points, vectors")
        aggregate_speed(db, report)
        aggregate_memory(cluster, report)
        reshaping(db, report, SIDE, SIDE)
        reshaping(db, report, ROWS, 2)
        linear_time(db, report)
        stored_shape(db, report)
        unnesting(db, report)
        db.execute("DROP SCHEMA matrix_bench CASCADE")
