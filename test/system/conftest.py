import itertools
import os
import re
from pathlib import Path

import numpy as np
import pytest
from support import DEVICE_TYPES, Session
from toolkits import Toolkit, is_cuda_12

from tools import sanitizers
from tools.cluster import has_pgvector, temporary_cluster
from tools.gpu import usable_device
from tools.toolkit import find_cuda_home

pytest.register_assert_rewrite("analytics", "cuda_cases", "pushed_queries")

SANITIZER_CONFLICTS = {
    "debug checks": "AddressSanitizer takes the place of the CPU device's own checks",
    "memory limit": "AddressSanitizer's shadow memory rules out a limit on host memory",
    "own allocator": "AddressSanitizer's allocator holds on to memory, and ends a faulty process",
}

# The tests whose functions nvcc compiles too, after they have run on the CPU device.
NVCC_RECHECK = os.environ.get("NVCC_RECHECK", "")

schema_numbers = itertools.count()


def system_has_thrust():
    return any(Path(prefix, "include/thrust").exists() for prefix in ["/usr", "/usr/local"])


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and usable_device() != "gpu":
        pytest.skip("needs an NVIDIA GPU")
    if item.get_closest_marker("toolkit") and not find_cuda_home():
        pytest.skip("needs the CUDA toolkit")
    if item.get_closest_marker("thrust") and not (find_cuda_home() or system_has_thrust()):
        pytest.skip("needs Thrust")
    if item.get_closest_marker("pgvector") and not has_pgvector():
        pytest.skip("needs pgvector")
    if (conflict := item.get_closest_marker("unsanitized")) and sanitizers.ARE_ON:
        cases = conflict.kwargs.get("cases")
        if cases is None or item.callspec.params["case"] in cases:
            pytest.skip(SANITIZER_CONFLICTS[conflict.args[0]])


@pytest.fixture(scope="session")
def cluster():
    with temporary_cluster() as running:
        yield running


@pytest.fixture
def connect(cluster):
    """Opens sessions that share a schema of this test's own."""
    schema = f"test_{next(schema_numbers)}"
    sessions = []

    def open_session(**options):
        sessions.append(Session(cluster.connect(**options), schema))
        return sessions[-1]

    witness = open_session()
    witness.run(f"CREATE SCHEMA {schema}; GRANT USAGE ON SCHEMA {schema} TO PUBLIC")
    yield open_session
    assert not (reports := sanitizers.take_reports(cluster.home)), "\n".join(reports)
    # A crash anywhere in the server would have ended this connection too.
    assert witness.value("SELECT 1") == 1
    for session in sessions:
        session.close()


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def db(connect):
    return connect()


@pytest.fixture(params=DEVICE_TYPES)
def either_compiler(request, db):
    """For functions that launch nothing, and so run without a GPU whatever they were built for."""
    return db.use_device(request.param)


@pytest.fixture
def idle_kernels(either_compiler, db, cluster):
    """For functions that define kernels and launch none. With CUDA 12 these too open a GPU."""
    if db.device_type == "gpu" and usable_device() != "gpu" and is_cuda_12():
        Toolkit(cluster, db.schema).with_fake_runtime().use_in(db)


@pytest.fixture
def cpu(request, db):
    yield db.use_device("cpu")
    if re.search(NVCC_RECHECK, request.node.nodeid):
        db.compile_all_with_nvcc()


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request, db):
    return request.getfixturevalue("cpu") if request.param == "cpu" else db.use_device("gpu")


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def pushing(request, connect):
    from pushed_queries import PushingTwins  # Only now are its asserts rewritten.

    return PushingTwins(connect, request.param)


@pytest.fixture(params=["cpu", "as_on_gpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def ml(request, db):
    from analytics import Analytics

    return Analytics(db, request.param)


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def ml_as_shipped(request, db):
    """For what does not depend on the kernels' paths, or is too large to emulate."""
    from analytics import Analytics

    return Analytics(db, request.param)
