"""Well-known kernels give NumPy's answers on both devices, optimised and in a debug build."""

from pathlib import Path

import numpy as np
import pytest

SUITE = Path(__file__).with_name("kernel_suite.cuda")


@pytest.fixture(params=["optimised", "debug"])
def run(request, device):
    device.run(f"SET plcuda.debug = {request.param == 'debug'}")
    device.define_body("suite(text, int[], int) RETURNS int[]", SUITE.read_text())

    def run_one(name, values, width=1):
        query = "SELECT suite(%s, %s::int[], %s)"
        return device.value(query, name, values.ravel().tolist(), width)

    return run_one


def numbers(*shape):
    return np.random.default_rng(shape).integers(-50, 50, shape)


@pytest.mark.parametrize("n", [1, 33, 100_003])
def test_reductions(run, n):
    values = numbers(n)
    assert run("reductions", values) == [values.sum(), values.max(), values.sum()]


@pytest.mark.parametrize("n", [1, 257, 100_003])
def test_scan(run, n):
    assert run("scan", numbers(n)) == numbers(n).cumsum().tolist()


@pytest.mark.parametrize("bins", [1, 37, 5000])
def test_histogram(run, bins):
    values = numbers(50_000) * 97
    assert run("histogram", values, bins) == np.bincount(values % bins, minlength=bins).tolist()


@pytest.mark.parametrize("height, width", [(1, 1), (16, 32), (77, 101)])
def test_tiled_product(run, height, width):
    matrix = numbers(height, width)
    assert run("product", matrix, width) == (matrix @ matrix.T).ravel().tolist()


@pytest.mark.parametrize("height, width", [(1, 1), (50, 131)])
def test_stencil(run, height, width):
    image = numbers(height, width)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1), (3, 3))
    expected = (windows * np.arange(1, 10).reshape(3, 3)).sum(axis=(2, 3))
    assert run("stencil", image, width) == expected.ravel().tolist()


@pytest.mark.parametrize("n", [2, 64, 8192])
def test_bitonic_sort(run, n):
    values = np.random.default_rng(n).integers(-(10**9), 10**9, n)
    assert run("sort", values) == sorted(values)
