"""What the system tests share."""

import subprocess
import threading
from concurrent.futures import Future

import psycopg
import pytest

from tools.cluster import SUPERUSER, private_worker
from tools.toolkit import find_cuda_home

# For tests that compile for a device and launch nothing.
DEVICE_TYPES = ["cpu", pytest.param("gpu", marks=pytest.mark.toolkit)]


def program(code, decl="", directives=""):
    return f"{directives}\n#plcuda_decl\n{decl}\n#plcuda_begin\n{code}\n#plcuda_end\n"


def cases(**bodies):
    """Code that runs the case that arg1 names. A compile takes seconds, so tests share one."""
    branches = [f'if (chosen == "{name}") {{\n{body}\n}}' for name, body in bodies.items()]
    chosen = "const std::string_view chosen(VARDATA(arg1), VARSIZE(arg1) - VARHDRSZ);"
    return "\n".join([chosen, *branches, 'EEXIT("no such case");'])


def in_background(action):
    future = Future()

    def run():
        try:
            future.set_result(action())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def run_client(cluster, program, *arguments, script=None, check=True):
    """Runs psql, pg_dump or the like on the cluster. Input and output are bytes."""
    command = [cluster.installation.bindir / program, *arguments]
    environment = cluster.client_environment()
    result = subprocess.run(command, input=script, env=environment, capture_output=True)
    assert not (check and result.returncode), result.stderr.decode(errors="replace")
    return result


def dump_and_restore(cluster, source, target, *dump_options):
    dump = run_client(cluster, "pg_dump", *dump_options, source).stdout
    run_client(cluster, "psql", "-Xq", "-v", "ON_ERROR_STOP=1", target, script=dump)


class Session:
    def __init__(self, connection, schema):
        self.connection = connection
        self.schema = schema
        self.pid = connection.info.backend_pid
        self.notices = []
        self.warnings = []  # They are among the notices too.
        connection.add_notice_handler(self._hear)
        self.run(f"SET search_path = {schema}, public")

    def _hear(self, notice):
        self.notices.append(notice.message_primary)
        if notice.severity_nonlocalized == "WARNING":
            self.warnings.append(notice.message_primary)

    def run(self, query, *parameters):
        return self.connection.execute(query, parameters or None)

    def rows(self, query, *parameters):
        return self.run(query, *parameters).fetchall()

    def value(self, query, *parameters):
        ((value,),) = self.rows(query, *parameters)
        return value

    def error(self, query, *parameters):
        """The error that the query must raise. Its str() has the message, DETAIL and HINT."""
        with pytest.raises(psycopg.Error) as raised:
            self.run(query, *parameters)
        assert not self.connection.closed
        return raised.value

    def define_body(self, signature, body):
        self.run(f"CREATE OR REPLACE FUNCTION {signature} LANGUAGE plcuda AS $body${body}$body$")

    def define(self, signature, code, decl="", directives=""):
        """`signature` is like "f(int) RETURNS int"."""
        self.define_body(signature, program(code, decl, directives))

    def define_cases(self, signature, bodies, decl="", directives=""):
        self.define(signature, cases(**bodies), f"#include <string_view>\n{decl}", directives)

    def use_device(self, device_type):
        self.device_type = device_type
        self.run(f"SET plcuda.device_type = {device_type}")
        return self

    def compile_all_with_nvcc(self):
        """Shows that what has run on the CPU device is CUDA, where there is a toolkit to say so."""
        if find_cuda_home():
            self.run("RESET plcuda.debug; RESET plcuda.cuda_home; RESET statement_timeout")
            self.use_device("gpu").run(
                "SELECT plcuda_validator(p.oid) FROM pg_proc p JOIN pg_language l "
                "ON l.oid = prolang WHERE lanname = 'plcuda' AND pronamespace = %s::regnamespace",
                self.schema,
            )

    @property
    def worker(self):
        """The private worker's process ID, or None."""
        info = self.connection.info
        with psycopg.connect(host=info.host, port=info.port, user=SUPERUSER) as observer:
            return private_worker(observer, self.pid)

    def close(self):
        self.connection.close()
