"""The packages' descriptions agree with the tree, and the right Debian packages are asked for."""

import json
import os
import re
import shutil
import subprocess
import tomllib

import pytest

from tools.cluster import PROJECT

META = json.loads((PROJECT / "META.json").read_text())
CONTROL_FILES = sorted(PROJECT.glob("*.control"))


def default_version(control_file):
    return re.search(r"^default_version = '(.*)'$", control_file.read_text(), re.MULTILINE)[1]


def test_every_version_is_the_same():
    client = tomllib.loads((PROJECT / "python/pyproject.toml").read_text())["project"]
    plan = subprocess.check_output(["make", "-nC", PROJECT, "deb", "dist", "BUILD=:"], text=True)
    versions = [
        client["version"],
        *map(default_version, CONTROL_FILES),
        *(extension["version"] for extension in META["provides"].values()),
        re.search(r"build-deb (\S+)", plan)[1],
        re.search(r"build/plcuda-(\S+)\.zip", plan)[1],
    ]
    assert set(versions) == {META["version"]}
    assert re.fullmatch(r"(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}", META["version"])


def test_meta_has_what_pgxn_requires_and_nothing_unknown():
    required = {"abstract", "license", "maintainer", "meta-spec", "name", "provides", "version"}
    optional = {"description", "generated_by", "no_index", "prereqs", "release_status"}
    assert required <= META.keys() <= required | optional | {"resources", "tags"}


def test_meta_provides_every_extension():
    provided = {name: extension["file"] for name, extension in META["provides"].items()}
    assert provided == {path.stem: path.name for path in CONTROL_FILES}


def test_named_files_exist():
    names = [
        *(extension["docfile"] for extension in META["provides"].values()),
        *re.findall(r"^COPY (\w\S*)", (PROJECT / "Dockerfile").read_text(), re.MULTILINE),
        *re.findall(r"\btree/(\S+)", (PROJECT / "packaging/debian/rules").read_text()),
    ]
    assert [name for name in names if not (PROJECT / name).exists()] == []


@pytest.fixture
def install_packages(tmp_path):
    """Runs the job `build` with a stand-in for apt. Gives the result and PostgreSQL's packages."""
    for program in ["bash", "dirname", "env", "sed", "sort"]:
        (tmp_path / program).symlink_to(shutil.which(program))

    def run(pg_config="pg_config", **scripts):
        scripts |= {
            "apt-get": 'echo "apt-get $*"',
            "apt-cache": "echo '  Depends: postgresql-97'",
            "sudo": '"$@"',
        }
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        result = subprocess.run(
            [PROJECT / "tools/install-packages", "build"],
            env=os.environ | {"PATH": str(tmp_path), "PG_CONFIG": pg_config, "CXX": "g++"},
            capture_output=True,
            text=True,
        )
        asked = result.stdout.partition("apt-get install")[2].split()
        return result, [name for name in asked if name.startswith(("postgresql", "libpq"))]

    return run


def test_without_a_server_the_distributions_is_installed(install_packages):
    assert install_packages()[1] == ["libpq-dev", "postgresql-server-dev-97"]


def test_a_debian_server_can_be_named_before_it_is_installed(install_packages):
    _, packages = install_packages("/usr/lib/postgresql/98/bin/pg_config")
    assert packages == ["libpq-dev", "postgresql-server-dev-98"]


def test_an_installed_server_decides_the_version(install_packages):
    _, packages = install_packages("config", config="echo /usr/lib/postgresql/99/bin")
    assert packages == ["libpq-dev", "postgresql-server-dev-99"]


def test_nothing_is_installed_for_a_server_from_elsewhere(install_packages):
    result, packages = install_packages("config", config="echo /opt/elsewhere")
    assert (result.returncode, packages) == (0, [])
    assert "libfmt-dev" in result.stdout
    assert "/opt/elsewhere lacks postgres.h" in result.stderr


def test_a_pg_config_that_does_not_run_is_refused(install_packages):
    result, _ = install_packages("/opt/missing/pg_config")
    assert (result.returncode, result.stdout) == (1, "")
    assert "does not run" in result.stderr


@pytest.mark.parametrize(
    ("server", "is_older"), [("99.9", True), ("99.10", False), ("99.11", False)]
)
def test_a_server_older_than_its_headers_is_found(install_packages, tmp_path, server, is_older):
    (tmp_path / "pg_config.h").write_text('#define PG_VERSION "99.10 (Debian 99.10-1)"\n')
    postgres = f"echo postgres '(PostgreSQL)' {server}"
    result, _ = install_packages("config", config='dirname "$0"', postgres=postgres)
    assert ("Upgrade the server" in result.stderr) == is_older
