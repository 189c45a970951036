"""What an agent needs of the processes round it."""

import psycopg
import pytest
from test_first_process import connection as first_process  # noqa: F401


def test_none_starts_under_a_server_that_is_process_1(first_process):  # noqa: F811
    """That server would inherit it at the end of the connection, and take its death for a crash."""
    (directory,) = first_process.execute("SHOW unix_socket_directories").fetchone()
    first_process.execute(f"""
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER own FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{directory}');
        CREATE USER MAPPING FOR CURRENT_USER SERVER own""")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="is process 1"):
        first_process.execute("SELECT plcuda.submit_to('own', 'pi')")
