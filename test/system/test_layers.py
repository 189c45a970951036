"""The directories of src/ depend on each other in one direction."""

import re

from tools.cluster import PROJECT

SOURCES = PROJECT / "src"

# Each list is from the bottom up: a directory may include only from those before it. "plcuda" is
# include/plcuda.
COMMON = ["plcuda", "base", "channel"]
STACKS = [
    [
        *COMMON,
        *["compiler", "gstore/format", "pg", "settings", "supervisor", "matrix", "gstore"],
        *["async", "language", "pushdown", "handler", "monitoring"],
    ],
    [*COMMON, "driver", "device", "worker"],
    [*COMMON, "driver", "keeper"],
    [*COMMON, "dispatcher"],
    [*COMMON, "agent"],
    [*COMMON, "nvrtc"],
]


def layer_of(path):
    return "gstore/format" if path.startswith("gstore/format/") else path.split("/")[0]


def points_down(path, header):
    user, used = layer_of(path), layer_of(header)
    return any(user in stack and used in stack[: stack.index(user) + 1] for stack in STACKS)


def includes(file):
    return re.findall(r'(?m)^#include "(.*)"', re.sub(r'(?s)R"\(.*?\)"', "", file.read_text()))


def test_every_include_points_down():
    edges = {
        (str(file.relative_to(SOURCES)), header)
        for file in SOURCES.rglob("*.[ch]pp")
        for header in includes(file)
    }
    assert edges and [edge for edge in edges if not points_down(*edge)] == []


def test_installed_headers_need_nothing_from_the_sources():
    headers = [name for file in (PROJECT / "include").rglob("*.h") for name in includes(file)]
    assert headers and [name for name in headers if (SOURCES / name).exists()] == []
