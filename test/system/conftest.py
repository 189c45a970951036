import itertools

import pytest
from support import Session

from tools.cluster import temporary_cluster
from tools.gpu import gpu_description

schema_numbers = itertools.count()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not gpu_description():
        pytest.skip("needs an NVIDIA GPU")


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
    # A crash anywhere in the server would have ended this connection too.
    assert witness.value("SELECT 1") == 1
    for session in sessions:
        session.close()


@pytest.fixture
def db(connect):
    return connect()
