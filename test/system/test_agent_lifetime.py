"""What an agent needs of the processes round it."""

import time

import psycopg
import pytest
from stores import empty_database
from test_first_process import connection as first_process  # noqa: F401

from tools.cluster import temporary_cluster


def test_none_starts_under_a_server_that_is_process_1(first_process):  # noqa: F811
    """That server would inherit it at the end of the connection, and take its death for a crash."""
    (directory,) = first_process.execute("SHOW unix_socket_directories").fetchone()
    first_process.execute(f"""
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER own FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{directory}');
        CREATE USER MAPPING FOR CURRENT_USER SERVER own""")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="is process 1"):
        first_process.execute("SELECT plcuda.submit_to('own', 'pi')")


def test_a_drop_in_another_database_leaves_it_a_dispatcher():
    """After a drop the dispatcher ends in three seconds, which here falls within the compile."""
    with (
        temporary_cluster({"plcuda.device_type": "cpu", "check_function_bodies": "off"}) as cluster,
        empty_database(cluster) as db,
    ):
        db.run("CREATE EXTENSION plcuda")
        db.define("seven() RETURNS int", "return 7;", decl="#include <regex>")
        db.run("TABLE plcuda.activity")
        with cluster.connect() as elsewhere:
            elsewhere.execute("DROP EXTENSION plcuda")
        time.sleep(2.6)
        assert db.value("SELECT plcuda.result(plcuda.submit('seven'), 0)") == 7
