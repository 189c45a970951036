"""plcuda_ml as an extension, and its matmul."""

import numpy as np
import pytest
from analytics import Analytics, literal
from support import dump_and_restore


@pytest.mark.parametrize("element, tolerance", [("real", 1e-4), ("float8", 1e-12)])
def test_matmul_is_that_of_numpy(ml_as_shipped, random, element, tolerance):
    for height, inner, width in [(1, 1, 1), (2, 3, 4), (5, 1, 3), (1, 7, 1), (70, 129, 300)]:
        a, b = random.normal(size=(height, inner)), random.normal(size=(inner, width))
        query = f"SELECT matmul(%s::{element}[], %s::{element}[])"
        product = np.array(ml_as_shipped.db.value(query, literal(a), literal(b)))
        expected = a @ b if width > 1 else (a @ b).ravel()
        assert product.shape == expected.shape
        np.testing.assert_allclose(product, expected, atol=tolerance)


def test_matmul_takes_columns_and_other_numbers(ml_as_shipped):
    db = ml_as_shipped.db
    assert db.value("SELECT matmul(ARRAY[[1,2],[3,4]], ARRAY[10,1])") == [12, 34]
    assert db.value("SELECT matmul(ARRAY[0.5,2], ARRAY[[2.0,4]])") == [[1, 2], [4, 8]]
    assert db.value("SELECT matmul('{{1,2}}'::real[], '{3,4}'::float8[])") == [11]
    assert db.value("SELECT matmul('{}'::real[], '{}')") == []
    assert db.value("SELECT matmul('{1}'::real[], NULL)") is None


def test_matmul_refuses(ml_as_shipped):
    for sqlstate, words, a, b in [
        ("2202E", "a 2 x 1 matrix by a 2 x 1 one", "'{1,2}'", "'{1,2}'"),
        ("22004", "must not contain NULL", "'{{1,NULL}}'", "'{1,2}'"),
        ("22023", "b must not contain NaN", "'{0}'", "'{NaN}'"),
        ("22003", "overflows", "'{1e30}'", "'{1e30}'"),
        ("22023", "3 dimensions", "'{{{1}}}'", "'{1}'"),
        ("54000", "too large", "array_fill(1, '{20000}')", "array_fill(1, '{1,20000}')"),
    ]:
        ml_as_shipped.refuses(sqlstate, words, f"SELECT matmul({a}::real[], {b}::real[])")


@pytest.mark.toolkit
def test_every_function_is_cuda_and_draws_no_warning(db):
    Analytics(db, "gpu")
    validated = db.rows(
        """SELECT plcuda_validator(p.oid) FROM pg_proc p JOIN pg_language l ON l.oid = prolang
           WHERE lanname = 'plcuda' AND pronamespace = 'plcuda_ml'::regnamespace"""
    )
    assert (len(validated), db.notices) == (8, [])


def test_it_installs_with_cascade_and_survives_a_dump(db, cluster):
    names = [f"{db.schema}_{role}" for role in ["source", "target"]]
    for name in names:
        db.run(f"CREATE DATABASE {name}")
    with cluster.connect(names[0]) as source:
        source.execute("CREATE EXTENSION plcuda_ml CASCADE")
        source.execute("CREATE VIEW v AS SELECT plcuda_ml.logreg_predict('{0,1}', '{0}')")
        uncommented = """SELECT proname FROM pg_proc WHERE obj_description(oid, 'pg_proc') IS NULL
                         AND pronamespace = 'plcuda_ml'::regnamespace"""
        assert source.execute(uncommented).fetchall() == []
    dump_and_restore(cluster, *names)
    with cluster.connect(names[1]) as target:
        assert target.execute("TABLE v").fetchall() == [(0.5,)]
    for name in names:
        db.run(f"DROP DATABASE {name} WITH (FORCE)")
