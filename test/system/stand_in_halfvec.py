"""A halfvec that is written like a bytea: not every pgvector has the type."""

import struct
import subprocess

from tools.cluster import PROJECT
from tools.postgres import Postgres

HALFVEC_SOURCE = """
#include "postgres.h"
#include "utils/builtins.h"
PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(halfvec_in);
Datum halfvec_in(PG_FUNCTION_ARGS) { return byteain(fcinfo); }
"""


def create_halfvec(db, cluster):
    """Returns a function that writes its arguments as such a value."""
    library = cluster.home / f"{db.schema}_halfvec.so"
    headers = [
        "-I",
        Postgres().path("--includedir-server"),
        "-idirafter",
        PROJECT / "make/fallback",
    ]
    command = ["gcc", "-shared", "-fPIC", *headers, "-o", library]
    subprocess.run([*command, "-xc", "-"], input=HALFVEC_SOURCE, text=True, check=True)
    db.run(
        f"""CREATE TYPE halfvec;
            CREATE FUNCTION halfvec_in(cstring) RETURNS halfvec LANGUAGE c STRICT AS '{library}';
            CREATE FUNCTION halfvec_out(halfvec) RETURNS cstring LANGUAGE internal STRICT
              AS 'byteaout';
            CREATE TYPE halfvec (
              INPUT = {db.schema}.halfvec_in, OUTPUT = {db.schema}.halfvec_out)"""
    )
    return lambda *values: "\\x" + struct.pack(f"<i{len(values)}e", len(values), *values).hex()
