"""Names, transactions, and what the server knows of a store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import sql
from psycopg.rows import tuple_row

Cursor = psycopg.Cursor[tuple[Any, ...]]

MOST_NAME_BYTES = 63

RELATION = """
SELECT c.oid, EXISTS (
  SELECT FROM pg_catalog.pg_foreign_table t
  JOIN pg_catalog.pg_foreign_server s ON s.oid = t.ftserver
  JOIN pg_catalog.pg_foreign_data_wrapper w ON w.oid = s.srvfdw
  WHERE t.ftrelid = c.oid AND w.fdwname = 'gstore_fdw')
FROM pg_catalog.pg_class c WHERE c.oid = pg_catalog.to_regclass(%s)"""

# Follows each column's type through domains and arrays, to the type of its innermost values.
COLUMNS = """
WITH RECURSIVE step (attnum, type, modifier, element) AS (
  SELECT attnum, atttypid, atttypmod, 0::pg_catalog.oid FROM pg_catalog.pg_attribute
  WHERE attrelid = %(store)s::pg_catalog.oid AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
         greatest(modifier, typtypmod), CASE typtype WHEN 'd' THEN element ELSE typelem END
  FROM step JOIN pg_catalog.pg_type t ON t.oid = type
  WHERE typtype = 'd' OR (typinput = 'pg_catalog.array_in'::pg_catalog.regproc AND element = 0))
SELECT attname::text, attnum, pg_catalog.format_type(atttypid, atttypmod), type, modifier, element,
       CASE WHEN typtype = 'e' THEN 'enum' WHEN typtype = 'b' THEN typname::text ELSE '' END
FROM step JOIN pg_catalog.pg_type t ON t.oid = type JOIN pg_catalog.pg_attribute USING (attnum)
WHERE attrelid = %(store)s::pg_catalog.oid AND typtype <> 'd'
  AND (typinput <> 'pg_catalog.array_in'::pg_catalog.regproc OR element <> 0)
ORDER BY attnum"""

NUMBER_DTYPES = {
    "bool": "?",
    "int2": "i2",
    "int4": "i4",
    "int8": "i8",
    "float4": "f4",
    "float8": "f8",
}
VECTOR_DTYPES = {"vector": "f4", "halfvec": "f2"}
BIT_TYPES = {"bit", "varbit"}
# PostgreSQL counts these units from its epoch, in integers of this dtype.
MOMENT_UNITS = {"date": ("D", "i4"), "timestamp": ("us", "i8"), "timestamptz": ("us", "i8")}
EPOCH = "2000-01-01"


@dataclass(frozen=True)
class Column:
    name: str
    number: int
    declared_type: str
    base_oid: int  # Of the values, or of an array's elements, with domains taken off.
    modifier: int
    element_oid: int  # 0 unless it is an array.
    base: str  # That type's name, or "enum".

    def __str__(self) -> str:
        return f"column {self.name!r} of type {self.declared_type}"


@dataclass(frozen=True)
class Store:
    oid: int
    name: sql.Identifier
    columns: dict[str, Column]

    def column(self, name: str) -> Column:
        if name not in self.columns:
            raise ValueError(f"the store has no column {name!r}; it has {list(self.columns)}")
        return self.columns[name]


def identifier(*names: str) -> sql.Identifier:
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"a name must be a str, not {type(name).__name__}")
        # The server would cut such a name short, and so might find another table or column.
        if not 0 < len(name.encode()) <= MOST_NAME_BYTES or "\0" in name:
            raise ValueError(f"{name!r} is not a name of 1 to {MOST_NAME_BYTES} bytes without NUL")
    return sql.Identifier(*names)


def table_name(table: str, schema: str | None) -> sql.Identifier:
    return identifier(table) if schema is None else identifier(schema, table)


def require_distinct(names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"column {max(names, key=names.count)!r} is given more than once")


@contextmanager
def statement(conn: psycopg.Connection[Any]) -> Iterator[Cursor]:
    """Makes several commands one, whose failure leaves the caller's transaction usable."""
    if not isinstance(conn, psycopg.Connection):
        kind = f"{type(conn).__module__}.{type(conn).__name__}"
        raise TypeError(f"conn must be a psycopg.Connection, not {kind}")
    if conn.info.encoding == "ascii":
        raise ValueError("the connection's encoding is SQL_ASCII; use client_encoding='utf8'")
    # Not conn.cursor(), whose class and rows are the caller's choice.
    with psycopg.Cursor(conn, row_factory=tuple_row) as cursor:
        if not conn.autocommit:
            cursor.execute("SELECT")  # On an idle connection, transaction() would commit.
        with conn.transaction():
            yield cursor


def find_store(cursor: Cursor, name: sql.Identifier) -> Store | None:
    quoted = name.as_string(cursor)
    found = cursor.execute(RELATION, [quoted]).fetchone()
    if found is None:
        return None
    oid, is_store = found
    if not is_store:
        raise ValueError(f"{quoted} is not a store, that is, a foreign table of gstore_fdw")
    rows = cursor.execute(COLUMNS, {"store": oid}).fetchall()
    return Store(oid, name, {row[0]: Column(*row) for row in rows})
