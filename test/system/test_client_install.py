"""The Python client installs with pip. Nothing is fetched: its dependencies are the tests' own."""

import os
import shutil
import subprocess
import sys

import pytest

from tools.cluster import PROJECT

USE = """
import importlib.metadata, importlib.resources, sys
import plcuda, psycopg
assert plcuda.__file__.startswith(sys.argv[1]) and not {"pandas", "pyarrow"} & set(sys.modules)
assert importlib.resources.files(plcuda).joinpath("py.typed").is_file()
with psycopg.connect() as conn:
    plcuda.load(conn, "t", {"x": [1, 2]}, schema=sys.argv[2])
    print(plcuda.open(conn, "t", schema=sys.argv[2]).rows, importlib.metadata.version("plcuda"))
"""


def pip(command, *arguments):
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run([sys.executable, "-m", "pip", command, *offline, *arguments], check=True)


def wheel(checkout):
    pip("wheel", "--wheel-dir", checkout, checkout / "python")
    (built,) = checkout.glob("plcuda-*-py3-none-any.whl")
    return built


def git_url(checkout):
    if not shutil.which("git"):
        pytest.skip("needs git")
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in [["init", "-q"], ["add", "."], ["commit", "-qm", "Add the client"]]:
        subprocess.run([*git, *command], check=True)
    return f"git+{checkout.as_uri()}#subdirectory=python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_works(db, cluster, tmp_path, source):
    checkout, site = tmp_path / "checkout", tmp_path / "site"
    leftovers = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    shutil.copytree(PROJECT / "python", checkout / "python", ignore=leftovers)
    pip("install", "--target", site, source(checkout))

    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    environment = cluster.client_environment() | {"PYTHONPATH": path}
    command = [sys.executable, "-c", USE, site, db.schema]
    version = db.value("SELECT extversion FROM pg_extension WHERE extname = 'plcuda'")
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert output.split() == ["2", version]
