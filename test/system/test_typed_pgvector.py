"""pgvector's types as arguments, results and columns of a store."""

import numpy as np
import pytest
from stand_in_halfvec import create_halfvec
from stores import create_store


@pytest.fixture
def extension(db):
    db.run("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")


@pytest.mark.pgvector
def test_a_vector_in_and_out(device, extension):
    device.define_cases(
        "f(text, x vector, n int DEFAULT 0) RETURNS vector",
        {
            "scale": """
                const plcuda::view<float> v = x.device();
                plcuda::for_each(v.size(), [=] __device__ (size_t i) { v[i] *= n; });
                return x;""",
            "shape": "return plcuda::make_array<float>({(float)x.height(), (float)x.width()});",
            "zeros": "return plcuda::make_array<float>(n);",
            "nan": "x[0] = NAN; return x;",
            "inf": "x[0] = INFINITY; return x;",
            "null_element": "x.set_null(0); return x;",
            "classic": "return arg2;",
            "forged": "((int16_t*)VARDATA(arg2))[0] = 500; return arg2;",
            "null": "return plcuda::null;",
        },
    )
    for size in [1, 3, 16_000]:
        x = np.arange(size) - 1.5
        query = "SELECT f('scale', %s::real[]::vector, 2)::real[]"
        assert device.value(query, x.tolist()) == (x * 2).tolist()
    assert device.rows(
        """SELECT f('shape', '[5,6,7]')::text, f('classic', '[5,6]')::text, f('null', '[1]'),
                  f('zeros', NULL, 2) <-> '[3,4]'"""
    ) == [("[3,1]", "[5,6]", None, 5)]
    error = device.error("SELECT f('shape', NULL)")
    assert error.sqlstate == "22004" and '"x"' in str(error)
    # pgvector refuses these from any other source.
    for case, n in [("zeros", 0), ("zeros", 16_001), ("zeros", 65_537), ("nan", 0), ("inf", 0)]:
        assert device.error("SELECT f(%s, '[1,2]', %s)", case, n).sqlstate == "39000", (case, n)
    assert device.error("SELECT f('forged', '[1,2]')").sqlstate == "39000"
    assert device.error("SELECT f('null_element', '[1,2]')").sqlstate == "22004"


@pytest.mark.pgvector
def test_a_store_of_vectors_and_a_set_of_them(device, extension):
    device.run("CREATE TYPE shifted AS (id int, emb vector(3))")
    device.define(
        "shift(store reggstore, offsets vector) RETURNS SETOF shifted",
        """id = store.column<int>("id");
           const auto from = store.matrix<float>("emb");
           emb = plcuda::make_matrix<float>(from.height(), from.width());
           const auto to = emb.device(), by = offsets.device();
           plcuda::for_each(from.height(), [=] __device__ (size_t row) {
             for (size_t k = 0; k < from.width(); k++) to(row, k) = from(row, k) + by[k];
           });""",
        directives="#plcuda_matrix_order column",
    )
    rows = "SELECT i, ARRAY[i, -i, 0.5]::vector FROM generate_series(1, 300) AS i"
    create_store(device, "t", "id int, emb vector(3)", rows=rows)
    assert device.rows("SELECT id, emb::real[] FROM shift('t', '[1,2,3]') ORDER BY id") == [
        (i, [i + 1, 2 - i, 3.5]) for i in range(1, 301)
    ]
    create_store(device, "narrow", "id int, emb vector", rows="VALUES (1, '[1,2]')")
    assert "expected 3 dimensions" in str(device.error("SELECT shift('narrow', '[1,2]')"))


@pytest.fixture(params=["stand_in", pytest.param("real", marks=pytest.mark.pgvector)])
def halfvec(request, db, cluster):
    if request.param == "stand_in":
        return create_halfvec(db, cluster)
    request.getfixturevalue("extension")
    if db.value("SELECT to_regtype('halfvec') IS NULL"):
        pytest.skip("needs pgvector 0.7")
    return lambda *values: str(list(values)).replace(" ", "")


def test_a_halfvec_in_and_out(device, halfvec):
    device.define(
        "doubled(x halfvec) RETURNS halfvec",
        """const plcuda::view<__half> v = x.device();
           plcuda::for_each(v.size(), [=] __device__ (size_t i) {
             v[i] = __float2half(__half2float(v[i]) * 2);
           });
           return x;""",
    )
    query = "SELECT doubled(%s::text::halfvec)::text"
    assert device.value(query, halfvec(1, -0.25, 300)) == halfvec(2, -0.5, 600)
    assert device.error(query, halfvec(60_000)).sqlstate == "39000"
