"""Every program in examples/ runs, and gives what its comments say."""

import itertools

import numpy as np
import pytest
from scripts import SHOWN_RESULT, run_script

from tools import sanitizers
from tools.cluster import PROJECT

EXAMPLES = sorted(path.name for path in PROJECT.glob("examples/*.sql"))
NEED_A_GPU = {"matrix_product.sql"}
# For those that only define a function.
CALLS = {"dot_product.sql": "SELECT gpu_dot_product('{1,2,3}', '{4,5,6}');  -- 32"}

nested_launches = pytest.mark.skipif(
    sanitizers.KERNEL_CHECKER in {"racecheck", "synccheck"},
    reason="this checker does not support kernels that launch kernels",
)
MARKS = {"mandelbrot.sql": nested_launches}


def source(name):
    return (PROJECT / "examples" / name).read_text()


def definitions(name):
    return SHOWN_RESULT.sub("", source(name))


@pytest.mark.parametrize("name", [pytest.param(n, marks=MARKS.get(n, ())) for n in EXAMPLES])
def test_example(device, name):
    db = device
    script = source(name) + CALLS.get(name, "")
    calls = SHOWN_RESULT.findall(script)
    assert calls, "it shows no result"
    if name in NEED_A_GPU and db.device_type == "cpu":
        db.run(definitions(name))
        assert db.error(calls[0][0]).sqlstate == "0A000"
    else:
        with db.connection.transaction():
            run_script(db, script)


def test_the_tutorial_lists_every_example():
    tutorial = (PROJECT / "docs/tutorial.md").read_text()
    assert [name for name in EXAMPLES if f"(../examples/{name})" not in tutorial] == []


def by_borders(grid):
    """What the border method makes of the uniform grid, and the points that it has to look at."""
    picture = grid.copy()
    needed = np.ones_like(grid, bool)

    def divide(top, left, side, parts, level):
        for row, column in itertools.product(range(0, parts * side, side), repeat=2):
            place = np.s_[top + row : top + row + side, left + column : left + column + side]
            tile = picture[place]
            if (tile[[0, -1]] == tile[0, 0]).all() and (tile[:, [0, -1]] == tile[0, 0]).all():
                tile[:] = tile[0, 0]
                needed[place][1:-1, 1:-1] = False
            elif level < 3 and side >= 32:
                divide(top + row, left + column, side // 4, 4, level + 1)

    divide(0, 0, len(grid) // 8, 8, 1)
    return picture, needed


@nested_launches
def test_adaptive_mandelbrot_is_the_uniform_one_but_inside_borders_of_one_value(device):
    db = device
    db.run(definitions("mandelbrot.sql"))
    size, most = 1024, 255  # Large enough for all three levels.

    def matrix(text):
        return np.array(text.replace("{", "").replace("}", "").split(","), int).reshape(size, size)

    uniform = matrix(db.value(f"SELECT mandelbrot_uniform({size}, {most})::text"))
    ((text, evaluated),) = db.rows(
        f"SELECT picture::text, evaluated FROM mandelbrot_adaptive({size}, {most})"
    )
    adaptive = matrix(text)

    # The set's area is about 1.51, and the picture's side 2.75.
    assert 1.50 < (uniform == most).mean() * 2.75**2 < 1.55
    expected, needed = by_borders(uniform)
    assert np.array_equal(adaptive, expected)
    assert (adaptive != uniform).mean() < 1e-4
    assert evaluated == needed.sum()
    assert evaluated < uniform.size / 2
    assert uniform[needed].sum() < uniform.sum() / 3  # The steps, which are the work.
