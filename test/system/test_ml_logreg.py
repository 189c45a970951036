"""plcuda_ml.logreg_train and logreg_predict against NumPy and scikit-learn."""

import numpy as np
import pytest
from analytics import literal
from sklearn import datasets, linear_model
from stores import create_store


def train(ml, features, **options):
    named = "".join(f", {name} => {value}" for name, value in options.items())
    (row,) = ml.db.rows(f"SELECT * FROM logreg_train('t', 'y', %s{named})", features)
    return np.array(row[0]), *row[1:]


def probabilities(x, coefficients):
    return np.exp(-np.logaddexp(0, -(coefficients[0] + x @ coefficients[1:])))


def gradient(x, y, coefficients, l2=0):
    residuals = y - probabilities(x, coefficients)
    return np.append(residuals.sum(), residuals @ x - l2 * coefficients[1:])


def newton(x, y, steps, l2=0):
    design = np.column_stack([np.ones(len(x)), x])
    coefficients = np.zeros(design.shape[1])
    for _ in range(steps):
        p = probabilities(x, coefficients)
        hessian = (design.T * (p * (1 - p))) @ design + np.diag([0] + [l2] * x.shape[1])
        coefficients += np.linalg.solve(hessian, gradient(x, y, coefficients, l2))
    return coefficients


def sample(random, rows, width):
    x = random.normal(size=(rows, width)).astype(np.float32).astype(np.float64)
    truth = np.append(0.5, random.normal(size=width) / np.sqrt(width))
    return x, (random.random(rows) < probabilities(x, truth)).astype(np.float64)


@pytest.mark.parametrize("layout", ["real", "real[]", "float8", "float8[]"])
@pytest.mark.parametrize("width", [1, 9, 16, 35])
def test_the_steps_are_those_of_numpy(ml, random, layout, width):
    x, y = sample(random, 803, width)
    features = ml.load_features(x, layout, y=y)
    coefficients, *rest = train(ml, features, max_iterations=2, l2=3)
    np.testing.assert_allclose(coefficients, newton(x, y, 2, l2=3), rtol=1e-9)
    assert rest == [2, False]
    ml.warned_of("did not converge in 2 iterations")
    coefficients, iterations, converged = train(ml, features)
    np.testing.assert_allclose(coefficients, newton(x, y, 10), rtol=1e-8)
    assert converged and iterations < 8
    ml.warned_of()


def test_many_rows_for_each_thread(ml_as_shipped, random):
    x, y = sample(random, 3_000_000, 1)
    coefficients, _, converged = train(ml_as_shipped, ml_as_shipped.load_features(x, y=y))
    np.testing.assert_allclose(coefficients, newton(x, y, 6), rtol=1e-9)
    assert converged


@pytest.mark.parametrize(
    "name, l2", [("breast_cancer", 1), ("wine", 0.1), ("digits", 10), ("iris", 0)]
)
def test_real_data_as_scikit_learn_fits_it(ml_as_shipped, name, l2):
    ml = ml_as_shipped
    data = getattr(datasets, f"load_{name}")()
    x, y = data.data, data.target == 1
    coefficients, _, converged = train(ml, ml.load_features(x, "float8[]", y=y), l2=l2)
    peer = linear_model.LogisticRegression(
        C=1 / max(l2, 1e-30), solver="newton-cholesky", tol=1e-12
    )
    peer.fit(x, y)
    assert converged
    np.testing.assert_allclose(
        coefficients, [*peer.intercept_, *peer.coef_[0]], rtol=1e-6, atol=1e-8
    )
    found = ml.db.value("SELECT array_agg(logreg_predict(%s, x)) FROM t", literal(coefficients))
    np.testing.assert_allclose(found, peer.predict_proba(x)[:, 1], atol=1e-7)


def test_units_and_offsets_do_not_matter(ml, random):
    x, y = sample(random, 600, 3)
    scales, offsets = np.array([1e-9, 1e9, 1]), np.array([0, 0, 2.0**30])
    moved = x * scales + offsets
    coefficients, _, converged = train(ml, ml.load_features(moved, "float8", y=y))
    expected = newton((moved - offsets) / scales, y, 10)
    np.testing.assert_allclose(coefficients[1:] * scales, expected[1:], rtol=1e-8)
    assert converged and coefficients[0] == pytest.approx(expected[0] - expected[3] * offsets[2])


def test_a_step_that_overshoots_is_halved(ml):
    random = np.random.default_rng(14487)
    x = random.standard_cauchy((30, 2))
    y = (random.random(30) < probabilities(x, np.array([0, 1, -1]))).astype(np.float64)
    with np.errstate(all="ignore"), pytest.raises(np.linalg.LinAlgError):
        newton(x, y, 30)
    coefficients, _, converged = train(ml, ml.load_features(x, "float8", y=y))
    assert converged and np.abs(gradient(x, y, coefficients)).max() < 1e-8


@pytest.mark.parametrize("label", ["bool", "int2", "int8", "numeric"])
def test_any_type_of_label_and_rows_with_nulls(ml, random, label):
    x, y = sample(random, 400, 2)
    x[:, 1] = np.round(10 * x[:, 1])
    columns = {"n": np.arange(400), "a": x[:, 0], "b": x[:, 1].astype(int), "y": y == 1}
    ml.load(f"n int, a real, b numeric, y {label}", **columns)
    ml.db.run("UPDATE t SET a = 'NaN', y = NULL WHERE n < 33; UPDATE t SET b = NULL WHERE n = 399")
    coefficients, _, _ = train(ml, ["a", "b"])
    np.testing.assert_allclose(coefficients, newton(x[33:399], y[33:399], 10), rtol=1e-8)
    assert ml.db.notices == ["skipped 34 rows with NULLs"]


def test_separable_classes_never_pass_for_a_fit(ml, random):
    x, y = sample(random, 300, 2)
    split = x[:, 0] > x[:, 1]
    features = ml.load_features(x, y=split)
    coefficients, _, converged = train(ml, features)
    ml.warned_of("the classes are separable")
    assert not converged and ((probabilities(x, coefficients) > 0.5) == split).all()
    coefficients, _, converged = train(ml, features, l2=1)
    assert converged and np.abs(gradient(x, split, coefficients, 1)).max() < 1e-8

    # Only the rows with the flag are of one class.
    for flag in [np.arange(300) < 3, np.arange(300) < 200]:
        features = ml.load_features(np.column_stack([x, flag]), y=np.maximum(y, flag))
        for most in [20, 60]:
            assert not train(ml, features, max_iterations=most)[2]
            ml.warned_of("separable")


def test_one_row_cannot_fake_or_block_convergence(ml_as_shipped, random):
    ml = ml_as_shipped
    x, y = sample(random, 20_000, 1)
    expected = newton(x, y, 10)
    far = np.vstack([x, np.sign(expected[1]) * 1e12])
    features = ml.load_features(far, "float8", y=np.append(y, 1))
    coefficients, _, converged = train(ml, features, tolerance=1e-2, max_iterations=100)
    np.testing.assert_allclose(coefficients, expected, rtol=1e-3)
    assert converged and train(ml, features, max_iterations=100)[2]

    flag = np.arange(len(x)) == y.argmax()
    assert not train(ml, ml.load_features(np.column_stack([x, flag]), y=y), tolerance=1e-2)[2]


def test_a_singular_system_names_its_feature(ml, random):
    x, y = sample(random, 300, 2)
    for extra in [np.full(300, 0.1), x[:, 0], 2 * x[:, 0] - x[:, 1] + 1]:
        features = ml.load_features(np.column_stack([x, extra]), y=y)
        query = "SELECT logreg_train('t', 'y', %s)"
        ml.refuses("22000", 'singular: feature "x2"', query, features)
        assert train(ml, features, l2=0.1)[2]


def test_bad_input(ml_as_shipped):
    ml = ml_as_shipped
    create_store(
        ml.db,
        "t",
        "y int, a real, nan real, huge float8, same bool, note text, wide real[]",
        rows="""SELECT i % 2, i, CASE i WHEN 2 THEN 'NaN'::real ELSE i END, i * 1e200, true, '',
                       array_fill(i, '{2049}') FROM generate_series(1, 5) AS i""",
    )
    for sqlstate, words, arguments in [
        ("22023", "max_iterations must be from 1", "'y', '{a}', 0"),
        ("22023", "tolerance must be finite and not negative", "'y', '{a}', tolerance => -1"),
        ("22023", "l2 must be finite", "'y', '{a}', l2 => 'Infinity'"),
        ("22023", "at least one column", "'y', '{}'"),
        ("22000", 'label "a" has values other than 0 and 1', "'a', '{y}'"),
        ("22000", 'label "nan" has values other than 0 and 1', "'nan', '{y}'"),
        ("22000", 'label "same" has only one class', "'same', '{a}'"),
        ("22000", 'feature "nan" contains NaN', "'y', '{a,nan}'"),
        ("22003", 'feature "huge" has values beyond', "'y', '{huge}'"),
        ("42703", '"gone"', "'gone', '{a}'"),
        ("42804", "The label must be", "'note', '{a}'"),
        ("54000", "2049 features", "'y', '{wide}'"),
    ]:
        ml.refuses(sqlstate, words, f"SELECT * FROM logreg_train('t', {arguments})")
    ml.db.run("DELETE FROM t")
    ml.refuses("22000", "the store has no rows", "SELECT logreg_train('t', 'y', '{a}')")


def test_predict(ml_as_shipped):
    ml = ml_as_shipped
    query = "SELECT logreg_predict(%s, %s)"
    assert ml.db.value("SELECT logreg_predict('{1,2}', ARRAY[3])") == pytest.approx(
        1 / (1 + np.e**-7)
    )
    for features, expected in [("{1e6}", 1), ("{-1e6}", 0), ("{0}", 0.5), ("{NULL}", None)]:
        assert ml.db.value(query, "{0,1}", features) == expected
    ml.refuses("22023", "2 features need 3 coefficients, not 2", query, "{0,1}", "{1,2}")
    ml.refuses("22023", "features must not contain NaN", query, "{0,1}", "{NaN}")
    ml.refuses("22004", "coefficients must not contain NULL", query, "{0,NULL}", "{1}")
    ml.refuses("22003", "too large", query, "{0,1e300,-1e300}", "{1e300,1e300}")


def test_long_training_reports_progress_and_can_be_cancelled(ml_as_shipped, connect, random):
    x, y = sample(random, 2000, 20)
    features = ml_as_shipped.load_features(x, "real[]", y=y)
    train(ml_as_shipped, features)
    worker = ml_as_shipped.db.worker
    query = "SELECT logreg_train('t', 'y', '{x}', 1000000000, 0)"
    done, total = ml_as_shipped.cancel_once_it_reports(connect(), query)
    assert 0 < done < total and ml_as_shipped.db.worker == worker
