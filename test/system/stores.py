"""What the tests of gstore_fdw share."""

import itertools
from contextlib import closing, contextmanager

from support import Session

CHUNK_ROWS = 65_472
INTERNAL_TABLES = [
    f"plcuda.gstore_{name}{suffix}"
    for name in ["versions", "chunks", "pages"]
    for suffix in ["", "_unlogged"]
]

database_numbers = itertools.count()

FORCE_PARALLEL = """DO $$ BEGIN PERFORM set_config(name, 'on', false) FROM pg_settings
                    WHERE name IN ('force_parallel_mode', 'debug_parallel_query'); END $$"""


def create_store(db, name, columns, options="", rows=None):
    """`rows` is a query or a VALUES list to fill it from."""
    options = options and f"OPTIONS ({options})"
    db.run(f"CREATE FOREIGN TABLE {name} ({columns}) SERVER gstore_fdw {options}")
    if rows:
        db.run(f"INSERT INTO {name} {rows}")


def series(count, columns="i"):
    return f"SELECT {columns} FROM generate_series(1, {count}) AS i"


def contents(db, table):
    return sorted(db.rows(f"TABLE {table}"), key=repr)


def fingerprint(db, table):
    """Stands for the rows, in any order, where there are too many to fetch."""
    return db.rows(f"SELECT count(*), sum(hashtextextended(r::text, 0)) FROM {table} AS r")


def chunk_count(db, name):
    query = "SELECT count(*) FROM plcuda.gstore_chunks WHERE store::text = %s"
    return db.value(query, f"{db.schema}.{name}")


def internal_rows(db):
    """How many rows each internal table has, for all the stores of the database."""
    return [db.value(f"SELECT count(*) FROM {table}") for table in INTERNAL_TABLES]


def statistic(db, name, column):
    return db.value(f"SELECT {column} FROM plcuda.stores WHERE store::oid = %s::regclass", name)


def create_role(db, name):
    """Roles belong to the cluster, so the name that this returns includes the test's schema."""
    role = f"{db.schema}_{name}"
    db.run(f"CREATE ROLE {role}; GRANT ALL ON SCHEMA {db.schema} TO {role}")
    return role


@contextmanager
def empty_database(cluster, options=""):
    """A session in a new database without the extension."""
    name = f"stores_{next(database_numbers)}"
    with cluster.connect() as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        with closing(Session(cluster.connect(name), "public")) as db:
            yield db
        admin.execute(f"DROP DATABASE {name} (FORCE)")


def outcome(db, script):
    """The tag and rows of each statement, and the notices. The order of rows is left out."""
    db.notices.clear()
    cursor = db.run(script)
    results = []
    while True:
        rows = sorted(map(repr, cursor.fetchall())) if cursor.description else None
        results.append((cursor.statusmessage, rows))
        if not cursor.nextset():
            return results, sorted(db.notices)


class Twins:
    """Two sessions with a schema each. What is a store in one is a heap table in the other."""

    def __init__(self, connect):
        self.store, self.heap = connect(), connect()
        self.heap.schema += "_heap"
        self.heap.run(f"CREATE SCHEMA {self.heap.schema}")
        self.heap.run(f"GRANT USAGE ON SCHEMA {self.heap.schema} TO PUBLIC")
        self.heap.run(f"SET search_path = {self.heap.schema}, public")

    def create(self, name, columns, options="", rows=None):
        create_store(self.store, name, columns, options)
        self.heap.run(f"CREATE TABLE {name} ({columns})")
        if rows:
            self.run(f"INSERT INTO {name} {rows}")

    def create_partition(self, name, parent, bound):
        definition = f"TABLE {name} PARTITION OF {parent} {bound}"
        self.store.run(f"CREATE FOREIGN {definition} SERVER gstore_fdw")
        self.heap.run(f"CREATE {definition}")

    def run(self, script):
        """The script must succeed on both sides, with the same outcome."""
        expected, actual = outcome(self.heap, script), outcome(self.store, script)
        assert actual == expected, f"{script}\nstore: {actual}\nheap:  {expected}"

    def fails(self, script, sqlstate):
        for side, db in [("heap", self.heap), ("store", self.store)]:
            error = db.error(script)
            assert error.sqlstate == sqlstate, f"{script}\n{side}: {error.sqlstate} {error}"

    def compare(self, table="t"):
        self.run(f"SELECT count(*), sum(hashtextextended(r::text, 0)) FROM {table} AS r")
