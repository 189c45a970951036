"""plcuda_ml.knn and knn_bits against NumPy and scikit-learn."""

import numpy as np
import pytest
from analytics import Analytics, literal
from sklearn import datasets, neighbors
from stand_in_halfvec import create_halfvec
from stores import create_store
from support import in_background

METRICS = ["l2", "cosine", "inner_product"]
KNN = "SELECT * FROM knn('t', 'id', 'v', %s, %s, %s{})"
KNN_BITS = KNN.replace("knn", "knn_bits")
# One is scanned for, and these many are screened on tensor cores, given a thousand rows.
QUERY_COUNTS = [1, 70]


def distances(x, query, metric):
    x, query = x.astype(np.float64), query.astype(np.float64)
    with np.errstate(all="ignore"):
        if metric == "l2":
            exact = np.sqrt(((x - query) ** 2).sum(1))
        elif metric == "inner_product":
            exact = -(x * query).sum(1)
        elif metric == "cosine":
            exact = np.clip(
                1 - (x * query).sum(1) / np.sqrt((x * x).sum(1) * (query @ query)), 0, 2
            )
        elif metric == "hamming":
            exact = (x != query).sum(1)
        else:
            either = np.maximum(x, query).sum(1)
            exact = np.where(either == 0, 1, (x != query).sum(1) / either)
        return exact.astype(np.float32)


def bit_strings(bits):
    return ["".join(map(str, row)) for row in bits.astype(int)]


def check(ml, x, queries, k, metric="l2", ids=None, where=None):
    """`x` and `ids` are the rows that count."""
    ids = np.arange(len(x)) if ids is None else ids
    row_filter = f", plcuda.gstore_where('t', $${where.replace('%', '%%')}$$)" if where else ""
    if metric in METRICS:
        given = literal(queries[0] if len(queries) == 1 else queries)
        found = ml.db.rows(KNN.format(row_filter), given, k, metric)
    else:
        found = ml.db.rows(KNN_BITS.format(row_filter), bit_strings(queries), k, metric)
    k = min(k, len(x))
    assert [row[0] for row in found] == np.repeat(np.arange(len(queries)) + 1, k).tolist()
    place_of = {id: place for place, id in enumerate(ids.tolist())}
    for number, query in enumerate(queries):
        _, found_ids, found_distances = zip(*found[number * k : (number + 1) * k], strict=True)
        found_distances = np.float32(found_distances)
        exact = distances(x, query, metric)
        order = np.lexsort((ids, exact))[:k]
        if metric == "cosine":
            # One minus a double near one has few bits left, so sums in another order differ.
            close = {"rtol": 2e-7, "atol": 1e-15}
            np.testing.assert_allclose(found_distances, exact[order], **close)
            np.testing.assert_allclose(
                exact[[*map(place_of.get, found_ids)]], exact[order], **close
            )
            assert np.lexsort((found_ids, found_distances)).tolist() == list(range(k))
            assert len(set(found_ids)) == k
        else:
            assert list(found_ids) == ids[order].tolist()
            np.testing.assert_array_equal(found_distances, exact[order])


def load(ml, x, ids=None, column="real[]"):
    ml.load(f"id int8, v {column}", id=np.arange(len(x)) if ids is None else ids, v=x)


@pytest.mark.parametrize("width", [1, 3, 16, 37, 200])
def test_every_metric_and_width(ml, random, width):
    x = random.normal(size=(1100, width)).astype(np.float32)
    ids = random.permutation(len(x)) * 10**12 - 10**14
    load(ml, x, ids)
    for metric in METRICS:
        for count in QUERY_COUNTS:
            check(ml, x, random.normal(size=(count, width)).astype(np.float32), 5, metric, ids)


SHAPES = {
    "far from the origin": lambda x, random: x + 1e5,
    "tight clusters": lambda x, random: x / 100 + 1000 * random.integers(-1, 2, (len(x), 1)),
    "huge": lambda x, random: x * 1e37,
    "tiny": lambda x, random: x * 1e-40,
    "small": lambda x, random: x * 1e-21,
    "of all sizes": lambda x, random: x * 10.0 ** random.integers(-30, 30, (len(x), 1)),
    "full of ties": lambda x, random: np.sign(x) * (x[:, :1] > -1),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_answer_is_exact_whatever_the_data(ml, random, shape):
    both = SHAPES[shape](random.normal(size=(2564, 8)), random).astype(np.float32)
    x, queries = both[32:], both[:32]
    load(ml, x)
    for metric in METRICS:
        check(ml, x, queries, 7, metric)
        check(ml, x, queries[:2], 7, metric)


def test_rounding_that_all_goes_one_way_loses_no_row(ml, random):
    """Each element lies just below a point where bfloat16 would round up."""
    worst = 1 + 2.0**-8 - 2.0**-20 * random.integers(1, 1000, (2100, 16))
    x = worst.astype(np.float32)
    queries = np.concatenate([x[:16], -x[:16]])
    load(ml, x)
    for metric in METRICS:
        check(ml, x, queries, 3, metric)


@pytest.mark.parametrize("k", [1, 33, 1024])
def test_sorted_rows_and_any_k(ml, k):
    x = np.linspace([0, 0], [1, 2], 20_000, dtype=np.float32)
    load(ml, x)
    check(ml, x, x[-1:], k)
    check(ml, x, x[[0, 7000, 7001, 9000, -1]], k)


def test_a_table_whose_samples_all_mislead(ml):
    """Every fourth run of 32 rows is far away, so more rows pass a round than it has room for."""
    rows = np.arange(40_000)
    x = np.where(rows // 32 % 4 == 0, 1e6, 40_000 - rows).astype(np.float32)[:, None]
    load(ml, x)
    check(ml, x, np.zeros((1, 1), np.float32), 10)
    check(ml, x, np.zeros((5, 1), np.float32), 10)


def test_equal_rows_are_ordered_by_id_and_equal_ids_all_come(ml, random):
    x = np.ones((17_000, 2), np.float32)
    ids = random.permutation(len(x)) // 3
    load(ml, x, ids)
    for count in [1, 5]:
        check(ml, x, np.zeros((count, 2), np.float32), 20, ids=ids)


def test_more_queries_than_one_batch(ml_as_shipped, random):
    x = random.normal(size=(700, 5)).astype(np.float32)
    load(ml_as_shipped, x)
    check(ml_as_shipped, x, random.normal(size=(2100, 5)).astype(np.float32), 2)


@pytest.mark.gpu
def test_more_suspects_than_there_is_room_for(db, random):
    ml = Analytics(db, "gpu")
    x = (random.normal(size=(60_000, 4)) / 100 + 1000).astype(np.float32)
    load(ml, x)
    check(ml, x, np.concatenate([x[:150], -x[:150]]), 10)


def test_k_above_the_row_count_gives_all_rows(ml, random):
    x = random.normal(size=(9, 4)).astype(np.float32)
    load(ml, x)
    check(ml, x, x[:3], 1024)
    ml.warned_of()


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_digits_as_scikit_learn_finds_them(ml_as_shipped, metric):
    x = datasets.load_digits().data.astype(np.float32)
    load(ml_as_shipped, x)
    model = neighbors.NearestNeighbors(metric=metric, algorithm="brute").fit(x.astype(np.float64))
    expected, _ = model.kneighbors(x[:200].astype(np.float64), 10)
    found = ml_as_shipped.db.rows(KNN.format(""), literal(x[:200]), 10, metric)
    np.testing.assert_allclose([row[2] for row in found], expected.ravel(), rtol=1e-6, atol=1e-6)


@pytest.mark.pgvector
def test_the_metrics_are_those_of_pgvector(ml_as_shipped, random):
    db = ml_as_shipped.db
    db.run("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
    x = random.integers(-3, 4, (300, 5)).astype(np.float32)
    x[7] = 0
    load(ml_as_shipped, x, column="vector(5)")
    for metric, operator in zip(METRICS, ["<->", "<=>", "<#>"], strict=True):
        ours = "SELECT id, distance::text FROM knn('t', 'id', 'v', '[1,2,0,0,-1]'::vector, 300, %s)"
        theirs = f"""SELECT id, d::text AS shown
                     FROM t, CAST((v {operator} '[1,2,0,0,-1]') + 0 AS real) AS d ORDER BY d, id"""
        assert db.rows(ours, metric) == db.rows(theirs)


@pytest.mark.parametrize("width", [3, 21, 64])
def test_half_precision(ml, cluster, random, width):
    write = create_halfvec(ml.db, cluster)
    x = random.normal(size=(1100, width)).astype(np.float16)
    create_store(ml.db, "t", "id int2, v halfvec")
    ml.db.run(
        "INSERT INTO t SELECT n - 1, v::halfvec FROM unnest(%s::text[]) WITH ORDINALITY AS u(v, n)",
        [write(*row) for row in x],
    )
    for metric in METRICS:
        for count in QUERY_COUNTS:
            check(ml, x, random.normal(size=(count, width)).astype(np.float32), 4, metric)


def test_a_filter_applies_before_ranking(ml, random):
    x = random.normal(size=(9000, 6)).astype(np.float32)
    ids = np.arange(len(x))
    load(ml, x)
    for where, passing in [
        ("id % 7 = 3", ids % 7 == 3),
        ("id > 8996", ids > 8996),
        ("true", ids >= 0),
    ]:
        for count in QUERY_COUNTS:
            check(ml, x[passing], x[:count], 10, ids=ids[passing], where=where)
    assert (
        ml.db.rows(KNN.format(", plcuda.gstore_where('t', 'id < 0')"), literal(x[0]), 1, "l2") == []
    )
    assert ml.db.notices == []


@pytest.mark.parametrize("absent", ["NULL", "'{1,NULL,3,4,5}'"])
def test_rows_with_nulls_are_skipped_and_counted(ml, random, absent):
    x = random.normal(size=(1500, 5)).astype(np.float32)
    ids = np.arange(len(x))
    load(ml, x)
    ml.db.run(f"UPDATE t SET v = {absent} WHERE id % 10 = 0; UPDATE t SET id = NULL WHERE id = 1")
    kept = (ids % 10 != 0) & (ids != 1)
    for count in QUERY_COUNTS:
        check(ml, x[kept], x[:count], 3, "cosine", ids[kept])
    check(ml, x[2:20][kept[2:20]], x[:1], 30, ids=ids[2:20][kept[2:20]], where="id < 20")
    assert ml.db.notices == ["skipped 151 rows with NULLs"] * 2 + ["skipped 2 rows with NULLs"]
    ml.db.run("UPDATE t SET v = NULL")
    assert ml.db.rows(KNN.format(""), "{1}", 1, "l2") == []
    assert ml.db.notices[-1] == "skipped 1500 rows with NULLs"


@pytest.mark.parametrize(
    "value, words",
    [
        ("{1,NaN,3}", "contains NaN or infinity where id is 777"),
        ("{1,2,-Infinity}", "contains NaN or infinity where id is 777"),
        ("{1,2}", 'a query has length 3, but "v" has length 2 where id is 777'),
        ("{}", "has length 0 where id is 777"),
    ],
)
def test_one_bad_row_is_named(ml, random, value, words):
    x = random.normal(size=(1100, 3)).astype(np.float32)
    load(ml, x)
    ml.db.run("UPDATE t SET v = %s WHERE id = 777", value)
    for metric in METRICS:
        for count in QUERY_COUNTS:
            ml.refuses("22000", words, KNN.format(""), literal(x[:count] * [1, 0, 0]), 1, metric)
    check(ml, x[:777], x[:1], 2, where="id < 777")


@pytest.mark.parametrize("length", [1, 9, 166, 1024, 1100])
def test_bit_strings(ml, random, length):
    x = random.random((1100, length)) < random.random((1100, 1)) / 2
    x[5] = False
    load(ml, x, column="varbit")
    for metric in ["tanimoto", "hamming"]:
        check(ml, x, x[5:6], 6, metric)
        check(ml, x, x[:70] ^ (random.random((70, length)) < 0.02), 6, metric)
    default = "SELECT distance FROM knn_bits('t', 'id', 'v', %s, 1)"
    assert ml.db.value(default, bit_strings(x[5:6])) == 1


def test_bit_strings_with_nulls_and_a_filter(ml, random):
    x = random.random((3000, 40)) < 0.3
    ids = np.arange(len(x))
    load(ml, x, column="bit(40)")
    ml.db.run("UPDATE t SET v = NULL WHERE id < 10")
    kept = (ids >= 10) & (ids % 2 == 0)
    for count in QUERY_COUNTS:
        check(ml, x[kept], x[:count], 50, "tanimoto", ids[kept], "id % 2 = 0")
    assert ml.db.notices == ["skipped 5 rows with NULLs"] * 2


@pytest.mark.parametrize("other", [11, 30])
def test_a_bit_string_of_another_length_is_named(ml, random, other):
    x = random.random((1100, 12)) < 0.5
    load(ml, x, column="varbit")
    ml.db.run(f"UPDATE t SET v = 0::bit({other}) WHERE id = 99")
    for count in QUERY_COUNTS:
        words = f"has length {other} where id is 99"
        ml.refuses("22000", words, KNN_BITS.format(""), ["1" * 12] * count, 1, "hamming")


def test_bad_arguments(ml_as_shipped):
    ml = ml_as_shipped
    columns = 'id int, "v; %s" real[], wide float8[], day date, b bit(2)'
    create_store(ml.db, "t", columns, rows="VALUES (1, '{1,2}', '{1,2}', current_date, '10')")
    assert ml.db.rows("SELECT * FROM knn('t', 'id', 'v; %s', '{4,6}', 1)") == [(1, 1, 5)]
    for sqlstate, words, call in [
        ("22023", "k must be from 1 to 1024, not 0", "knn('t', 'id', 'v; %s', '{1,2}', 0)"),
        ("22023", "not 1025", "knn('t', 'id', 'v; %s', '{1,2}', 1025)"),
        ("22023", "not -1", "knn_bits('t', 'id', 'b', '{10}', -1)"),
        ("22023", 'unknown metric "L2"', "knn('t', 'id', 'v; %s', '{1,2}', 1, 'L2')"),
        ("22023", 'unknown metric "l2"', "knn_bits('t', 'id', 'b', '{10}', 1, 'l2')"),
        ("22023", "NaN or infinity", "knn('t', 'id', 'v; %s', '{1,NaN}', 1)"),
        ("22023", "one or two dimensions", "knn('t', 'id', 'v; %s', '{{{1,2}}}', 1)"),
        ("22023", "query 2 has 1 bits", "knn_bits('t', 'id', 'b', '{10,1}', 1)"),
        ("22023", "length of a query", """knn_bits('t', 'id', 'b', '{""}', 1)"""),
        ("22004", "must not contain NULL", "knn('t', 'id', 'v; %s', '{1,NULL}', 1)"),
        ("22004", "must not contain NULL", "knn_bits('t', 'id', 'b', '{NULL}', 1)"),
        ("22000", "a query has length 3", "knn('t', 'id', 'v; %s', '{1,2,3}', 1)"),
        ("22000", "a query has length 1", "knn('t', 'id', 'v; %s', '{{1},{2}}', 1)"),
        ("22000", "a query has length 9", "knn_bits('t', 'id', 'b', '{101010101}', 1)"),
        ("42703", '"gone"', "knn('t', 'id', 'gone', '{1,2}', 1)"),
        ("42703", '"gone"', "knn('t', 'gone', 'v; %s', '{1,2}', 1)"),
        ("42804", "has type date", "knn('t', 'day', 'v; %s', '{1,2}', 1)"),
        ("42804", "has type double precision[]", "knn('t', 'id', 'wide', '{1,2}', 1)"),
        ("42804", "must be bit or varbit", "knn_bits('t', 'id', 'wide', '{10}', 1)"),
    ]:
        ml.refuses(sqlstate, words, f"SELECT * FROM {call}")
    for call in [
        "knn('t', 'id', 'v; %s', NULL, 1)",
        "knn('t', 'id', 'v; %s', '{}', 1)",
        "knn(NULL, 'id', 'v; %s', '{1,2}', 1)",
        "knn('t', 'id', 'v; %s', '{1,2}', NULL)",
        "knn_bits('t', 'id', 'b', '{}', 1)",
        "knn_bits('t', NULL, 'b', '{10}', 1)",
    ]:
        assert ml.db.rows(f"SELECT * FROM {call}") == []
    ml.warned_of()
    ml.db.run("DELETE FROM t")
    assert ml.db.rows("SELECT * FROM knn('t', 'id', 'v; %s', '{1,2}', 1)") == []
    ml.warned_of("the store has no rows")


def test_callers_share_a_worker_and_need_select(ml_as_shipped, connect, random):
    ml, role = ml_as_shipped, f"{ml_as_shipped.db.schema}_searcher"
    x = random.normal(size=(5000, 8)).astype(np.float32)
    load(ml, x)
    ml.db.run(f"CREATE ROLE {role}")
    callers = [Analytics(connect(), ml.variant) for _ in range(4)]
    for caller in callers:
        caller.db.run(f"SET ROLE {role}")
    callers[0].refuses("42501", "permission denied", KNN.format(""), literal(x[0]), 1, "l2")
    ml.db.run(f"GRANT SELECT ON t TO {role}")

    def search(caller, count):
        for first in range(10):
            check(caller, x, x[first : first + count], 5)
        return caller.db.worker

    calls = [in_background(lambda c=c, i=i: search(c, 1 + 9 * i)) for i, c in enumerate(callers)]
    assert [call.result(120) for call in calls] == [None] * 4


def test_a_long_search_reports_progress_and_can_be_cancelled(ml_as_shipped, connect):
    ml = ml_as_shipped
    x = np.ones((200_000, 4), np.float32)
    load(ml, x)
    query = "SELECT count(*) FROM knn('t', 'id', 'v', array_fill(1, '{1000000,4}'), 1)"
    done, total = ml.cancel_once_it_reports(connect(), query)
    assert 0 < done < total
    check(ml, x, x[:1], 1)
