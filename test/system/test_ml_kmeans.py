"""plcuda_ml.kmeans_train and kmeans_predict against NumPy and scikit-learn."""

import numpy as np
import pytest
from analytics import literal
from sklearn import cluster, datasets
from stores import create_store

TRAIN = "SELECT * FROM kmeans_train('t', %s, %s, {})"


def train(ml, features, k, init=None, **options):
    named = [f"{name} => {value}" for name, value in options.items()]
    named.append(f"init => '{literal(init)}'" if init is not None else "init => NULL")
    ((centroids, inertia, iterations),) = ml.db.rows(TRAIN.format(", ".join(named)), features, k)
    return np.float32(centroids).reshape(k, -1), inertia, iterations


def squared_distances(x, centroids):
    return np.stack([((x - c) ** 2).sum(1) for c in centroids.astype(np.float64)], axis=1)


def check_one_step(ml, features, x, init):
    x = x.astype(np.float64)
    labels = squared_distances(x, init).argmin(1)
    means = np.float32([x[labels == label].mean(0) for label in range(len(init))])
    centroids, inertia, iterations = train(ml, features, len(init), init, max_iterations=1)
    np.testing.assert_allclose(centroids, means, rtol=2e-7, atol=1e-12 * np.abs(x).max())
    assert inertia == pytest.approx(squared_distances(x, centroids).min(1).sum(), rel=1e-10, abs=0)
    assert iterations == 1


@pytest.mark.parametrize("layout", ["real", "real[]", "float8", "float8[]"])
@pytest.mark.parametrize("width, k", [(1, 1), (3, 5), (32, 64), (45, 200)])
def test_a_step_is_that_of_numpy(ml, random, layout, width, k):
    x = random.normal(size=(1003, width)).astype(np.float32 if "real" in layout else np.float64)
    check_one_step(ml, ml.load_features(x, layout), x, np.float32(x[:k]))


@pytest.mark.parametrize(
    "shape",
    [
        lambda x: x + 1e5,
        lambda x: x / 1000 + 1e6 * (np.arange(len(x)) == 3)[:, None],
        lambda x: x * 1e30,
        lambda x: x * 1e-30,
        lambda x: np.round(x * 3),
    ],
    ids=["far from the origin", "one outlier", "huge", "tiny", "full of ties"],
)
def test_labels_are_exact_whatever_the_data(ml, random, shape):
    x = shape(random.normal(size=(700, 4))).astype(np.float32)
    check_one_step(ml, ml.load_features(x), x, x[:9])


def test_near_ties_across_many_groups_of_centroids(ml, random):
    """Each centroid has a twin that bfloat16 cannot tell from it, up to 2,000 places away."""
    first = random.normal(size=(1050, 3)).astype(np.float32)
    init = np.concatenate([first, np.nextafter(first, np.float32(9))[::-1]])
    check_one_step(ml, ml.load_features(init), init, init)
    ml.warned_of()


def test_every_numeric_type(ml, random):
    x = random.integers(-500, 500, (300, 6))
    types = ["int2", "int4", "int8", "real", "float8", "numeric"]
    columns = {f"c{j}": x[:, j] for j in range(6)}
    ml.load(", ".join(map(" ".join, zip(columns, types, strict=True))), **columns)
    check_one_step(ml, list(columns), x, np.float32(x[:4]))
    check_one_step(ml, ["c3", "c0"], x[:, [3, 0]], np.float32(x[:4, [3, 0]]))
    for layout in ["int2[]", "int4[]", "int8[]"]:
        check_one_step(ml, ml.load_features(x, layout), x, np.float32(x[:4]))


@pytest.mark.parametrize(
    "name, k", [("iris", 3), ("wine", 3), ("breast_cancer", 2), ("digits", 10)]
)
def test_real_data_as_scikit_learn_clusters_it(ml_as_shipped, name, k):
    ml = ml_as_shipped
    x = getattr(datasets, f"load_{name}")().data
    features = ml.load_features(x, "float8[]")
    init = np.float32(x[:: len(x) // k][:k] + 0.01 * np.sin(np.arange(x.shape[1])))
    peer = cluster.KMeans(k, init=init.astype(np.float64), n_init=1, algorithm="lloyd").fit(x)
    centroids, inertia, iterations = train(ml, features, k, init)
    np.testing.assert_allclose(centroids, peer.cluster_centers_, rtol=1e-6, atol=1e-9)
    assert (inertia, iterations) == (pytest.approx(peer.inertia_), peer.n_iter_)
    labels = ml.db.value("SELECT array_agg(kmeans_predict(%s, x)) FROM t", literal(centroids))
    assert labels == (peer.labels_ + 1).tolist()

    best = cluster.KMeans(k, n_init=10, random_state=0).fit(x).inertia_
    assert min(train(ml, features, k, seed=seed)[1] for seed in range(10)) < 1.005 * best
    ml.warned_of()


def test_the_tolerance_stops_it_where_scikit_learn_stops(ml_as_shipped, random):
    x = random.normal(size=(3000, 2)).astype(np.float32).astype(np.float64)
    features = ml_as_shipped.load_features(x)
    counts = []
    for tolerance in [0.1, 1e-3, 0]:
        peer = cluster.KMeans(6, init=x[:6], n_init=1, tol=tolerance, algorithm="lloyd").fit(x)
        counts.append(train(ml_as_shipped, features, 6, x[:6], tolerance=tolerance)[2])
        assert counts[-1] == peer.n_iter_
    assert counts[0] < counts[1] < counts[2]


def test_empty_arrays_and_too_many_centroids(ml_as_shipped):
    ml = ml_as_shipped
    create_store(ml.db, "t", "v real[]", rows="VALUES ('{}'::real[])")
    ml.refuses("22000", 'the arrays in "v" are empty', "SELECT kmeans_train('t', '{v}', 1)")
    features = ml.load_features(np.zeros((2**21 + 1, 1), np.float32))
    ml.refuses("54000", "are too many", "SELECT kmeans_train('t', %s, %s)", features, 2**21 + 1)


def test_seeding_finds_small_far_clusters_and_depends_on_the_seed_alone(ml_as_shipped, random):
    ml = ml_as_shipped
    centres = 100 * np.eye(8)
    x = (np.repeat(centres, [2000] + [5] * 7, axis=0) + random.normal(size=(2035, 8))).astype("f4")
    features = ml.load_features(x)
    seeded = [train(ml, features, 8, max_iterations=0, seed=seed) for seed in [1, 1, 2, -1]]
    for centroids, _, iterations in seeded:
        assert iterations == 0 and sorted(centroids.argmax(1)) == list(range(8))
        assert all((x == centroid).all(1).any() for centroid in centroids)
    assert len({centroids.tobytes() for centroids, _, _ in seeded}) == 3
    ml.warned_of()


@pytest.mark.parametrize("layout", ["real", "float8[]"])
def test_rows_with_nulls_are_skipped_and_counted(ml, random, layout):
    x = random.normal(size=(500, 2)).astype(np.float32)
    features = ml.load_features(x, layout, n=np.arange(500))
    if layout == "real":
        ml.db.run(
            "UPDATE t SET x0 = NULL, x1 = 'NaN' WHERE n < 40; UPDATE t SET x1 = NULL WHERE n = 499"
        )
    else:
        ml.db.run("UPDATE t SET x = NULL WHERE n < 40; UPDATE t SET x = '{NaN,NULL}' WHERE n = 499")
    check_one_step(ml, features, x[40:499], x[40:43])
    assert ml.db.notices[0] == "skipped 41 rows with NULLs"
    centroids, inertia, _ = train(ml, features, 3)
    assert inertia == pytest.approx(squared_distances(x[40:499], centroids).min(1).sum())


def test_an_empty_cluster_takes_the_farthest_row(ml):
    x = np.float32([[0], [1], [2], [10], [30]])
    features = ml.load_features(x)
    centroids, inertia, _ = train(ml, features, 3, [1, 1000, 2000])
    assert (centroids.ravel().tolist(), inertia) == ([1, 30, 10], 2)
    ml.warned_of()


def test_a_start_far_from_the_rows_does_not_end_it_early(ml_as_shipped, random):
    features = ml_as_shipped.load_features(random.random((2000, 1)).astype(np.float32))
    for far in [1e3, 1e9, 3e10, 1e15]:
        inertia = train(ml_as_shipped, features, 3, [far, 2 * far, 3 * far])[1]
        assert inertia == pytest.approx(2000 / 12 / 9, rel=0.05)


def test_a_doubtful_model_comes_with_a_warning(ml_as_shipped, random):
    ml = ml_as_shipped
    features = ml.load_features(np.float64([[0.1, 1], [0.1, 1], [0.7, 2], [0.7, 2]]), "float8")
    assert train(ml, features, 2)[1] == pytest.approx(0)
    ml.warned_of()
    assert train(ml, features, 3)[1] == pytest.approx(0)
    ml.warned_of("only 2 of the 3 clusters have rows")

    x = random.normal(size=(400, 2))
    train(ml, ml.load_features(x, "float8"), 10, max_iterations=2)
    ml.warned_of("did not converge in 2 iterations")
    train(ml, ml.load_features(x + 1e9 + 20, "float8"), 1)
    ml.warned_of("real is too coarse")


def test_bad_input(ml_as_shipped):
    ml = ml_as_shipped
    create_store(
        ml.db,
        "t",
        "a real, b float8, nan real, huge float8, gone int, note text, v real[], ragged real[]",
        rows="""VALUES (1, 2, 0::real, 1e300, NULL::int, '', '{1,2}'::real[], '{1}'::real[]),
                       (3, 4, 'NaN', 0, NULL, '', '{3,Infinity}', '{1,2}')""",
    )
    for sqlstate, words, arguments in [
        ("22023", "k must be from 1", "'{a}', 0"),
        ("22023", "k is 3, but there are only 2 rows", "'{a}', 3"),
        ("22023", "max_iterations must be from 0", "'{a}', 1, -1"),
        ("22023", "tolerance must be finite", "'{a}', 1, tolerance => 'NaN'"),
        ("22023", "at least one column", "'{}', 1"),
        ("22023", "init is 2 x 1, and must be 2 x 2", "'{a,b}', 2, init => '{1,2}'"),
        ("22023", "init is 1 x 2, and must be 2 x 1", "'{a}', 2, init => '{{1,2}}'"),
        ("22023", "init must not contain NaN", "'{a}', 1, init => '{NaN}'"),
        ("22004", "init must not contain NULL", "'{a}', 1, init => '{NULL}'"),
        ("22004", '"features" is NULL', "'{a,NULL}', 1"),
        ("22000", 'feature "nan" contains NaN', "'{a,nan}', 1"),
        ("22000", 'feature "nan" contains NaN', "'{b,nan}', 1, init => '{1,2}'"),
        ("22000", 'feature "v"[2] contains NaN or infinity', "'{v}', 2"),
        ("22000", "have from 1 to 2 elements", "'{ragged}', 1"),
        ("22000", "no rows without NULLs", "'{a,gone}', 1"),
        ("22003", 'feature "huge" has values beyond', "'{huge}', 1"),
        ("22003", 'feature "huge" has values beyond', "'{huge}', 1, init => '{1}'"),
        ("42703", '"A"', "'{A}', 1"),
        ("42804", 'column "note" has type text', "'{note}', 1"),
        ("42804", "or one column of arrays", "'{a,v}', 1"),
    ]:
        ml.refuses(sqlstate, words, f"SELECT * FROM kmeans_train('t', {arguments})")
    assert ml.db.rows("SELECT * FROM kmeans_train('t', '{a}', NULL)") == [(None, None, None)]
    ml.db.run("DELETE FROM t")
    for features in ["{a}", "{v}"]:
        ml.refuses("22000", "the store has no rows", "SELECT kmeans_train('t', %s, 1)", features)


def test_predict(ml_as_shipped):
    ml = ml_as_shipped
    for centroids, features, label in [
        ("{{0,0},{5,5},{5,5}}", "ARRAY[4, 4]", 2),
        ("{{0,0},{5,5}}", "ARRAY[2.5, 2.5]", 1),
        ("{1,7,3}", "ARRAY[6::real]", 2),
        ("{{0,0}}", "ARRAY[1, NULL]", None),
    ]:
        assert ml.db.value(f"SELECT kmeans_predict(%s, {features})", centroids) == label
    for sqlstate, words, centroids, features in [
        ("22023", "have 2 features, but the row has 3", "{{0,0}}", "{1,2,3}"),
        ("22023", "must not be empty", "{}", "{}"),
        ("22023", "features must not contain NaN", "{{0,0}}", "{1,NaN}"),
        ("22023", "centroids must not contain NaN", "{{0,NaN}}", "{1,2}"),
        ("22003", "too large", "{{0,0}}", "{1,1e300}"),
    ]:
        ml.refuses(sqlstate, words, "SELECT kmeans_predict(%s, %s)", centroids, features)


def test_long_training_reports_progress_and_can_be_cancelled(ml_as_shipped, connect, random):
    ml = ml_as_shipped
    features = ml.load_features(random.normal(size=(100_000, 2)), "float8")
    train(ml, features, 1)
    worker = ml.db.worker
    query = "SELECT kmeans_train('t', '{x0,x1}', 100000)"
    done, total = ml.cancel_once_it_reports(connect(), query)
    assert 0 < done < total == 100_100 and ml.db.worker == worker
