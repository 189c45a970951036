"""Creating a store and appending to it."""

import selectors
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import sql
from tqdm import tqdm

from plcuda._catalog import Cursor, Store, find_store, identifier, statement, table_name
from plcuda._copy_format import SIGNATURE, TRAILER, Bytes, copy_rows
from plcuda._encoding import Encoder
from plcuda._sources import blaming, sources_of
from plcuda._values import Source

BATCH_BYTES = 1 << 20  # Small enough to stay in the cache while each column is written into it.
MOST_BATCH_ROWS = 1 << 15
MESSAGE_BYTES = 1 << 17
PROGRESS_DELAY_SECONDS = 2.0


def load(
    conn: psycopg.Connection[Any],
    table: str,
    data: object,
    *,
    schema: str | None = None,
    progress: bool = True,
) -> int:
    """Appends `data` to a store, which is created if need be. Returns the number of rows.

    `data` is a dict of arrays, a structured array, a pandas frame or an Arrow table. Its columns
    are matched by name. `table` and `schema` are names, never SQL.

    The load is atomic and is part of the connection's transaction. With `progress`, one that takes
    over two seconds shows a bar on standard error.
    """
    name = table_name(table, schema)
    sources = sources_of(data)
    total = len(next(iter(sources.values())))
    with statement(conn) as cursor:
        store = find_store(cursor, name) or create_store(cursor, name, sources)
        for column in sources:
            store.column(column)
        columns = sql.SQL(", ").join(map(identifier, sources))
        command = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(name, columns)
        bar = tqdm(
            desc=table,
            total=total,
            unit=" rows",
            unit_scale=True,
            delay=PROGRESS_DELAY_SECONDS,
            disable=not progress,
        )
        with bar, copying(cursor, command) as copy:
            for count, rows in batches(conn, store, sources, total):
                for start in range(0, len(rows), MESSAGE_BYTES):
                    copy.write(rows[start : start + MESSAGE_BYTES].tobytes())
                    drain(conn)
                bar.update(count)
    return total


@contextmanager
def copying(cursor: Cursor, command: sql.Composed) -> Iterator[psycopg.Copy]:
    own_error: BaseException | None = None
    try:
        with cursor.copy(command) as copy:
            try:
                copy.write(SIGNATURE)
                yield copy
                copy.write(TRAILER)
            except BaseException as error:
                own_error = error
                raise
    except psycopg.errors.QueryCanceled as cancellation:
        # Early releases of psycopg 3.1 raise the server's reply to our error in its place.
        raise own_error or cancellation from None


def create_store(cursor: Cursor, name: sql.Identifier, sources: dict[str, Source]) -> Store:
    definitions = []
    for column, source in sources.items():
        with blaming(f"column {column!r}"):
            definitions.append(identifier(column) + sql.SQL(" " + source.new_type()))
    command = sql.SQL("CREATE FOREIGN TABLE {} ({}) SERVER gstore_fdw")
    cursor.execute(command.format(name, sql.SQL(", ").join(definitions)))
    store = find_store(cursor, name)
    assert store is not None
    return store


def batches(
    conn: psycopg.Connection[Any], store: Store, sources: dict[str, Source], total: int
) -> Iterator[tuple[int, Bytes]]:
    """The size of a row is known only once it is encoded, so each batch sizes the next."""
    encoders = {name: Encoder(store.column(name), conn) for name in sources}
    start, count = 0, 16
    while start < total:
        count = min(count, total - start)
        fields = []
        for name, source in sources.items():
            with blaming(store.column(name)):
                fields.append(encoders[name].encode(source.batch(start, start + count)))
        rows = copy_rows(count, fields)
        yield count, rows
        start += count
        count = min(count * BATCH_BYTES // len(rows) + 1, 8 * count, MOST_BATCH_ROWS)


def drain(conn: psycopg.Connection[Any]) -> None:
    """Waits for the server. libpq would otherwise buffer all that it has not yet taken."""
    if conn.pgconn.flush():
        with selectors.DefaultSelector() as selector:
            selector.register(conn.pgconn.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            while conn.pgconn.flush():
                selector.select()
                conn.pgconn.consume_input()
