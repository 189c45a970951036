"""Opening a store: by CUDA IPC where that works, and otherwise over the connection."""

import struct
import warnings
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
from psycopg import sql
from psycopg.pq import Format

from plcuda import _cuda
from plcuda._catalog import (
    Column,
    Cursor,
    Store,
    find_store,
    require_distinct,
    statement,
    table_name,
)
from plcuda._image import HEAD, Image, is_read_from_image
from plcuda._memory import GpuMemory, HostMemory, Memory
from plcuda._snapshot import Contents, Snapshot
from plcuda._values import as_objects, from_numpy

HANDLE = struct.Struct("<4xQ64s")
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class HostFallbackWarning(UserWarning):
    """`open` gave NumPy arrays, because this process cannot reach the store's GPU."""


def open(
    conn: psycopg.Connection[Any],
    table: str,
    columns: Iterable[str] | None = None,
    *,
    schema: str | None = None,
) -> Snapshot:
    """The rows of a store that a SELECT would see now, as an array for each of `columns`.

    Numbers, booleans, vectors and bit strings are on the GPU, and do not pass through the host.
    Other columns are NumPy arrays. If the GPU is out of reach all are, and a
    `HostFallbackWarning` says why. `table` and `schema` are names, never SQL.
    """
    name = table_name(table, schema)
    with statement(conn) as cursor:
        store = find_store(cursor, name)
        if store is None:
            hint = "; name a schema with schema=" if "." in table and schema is None else ""
            raise ValueError(f"store {name.as_string(conn)} does not exist{hint}")
        if columns is None:
            columns = store.columns
        names = [columns] if isinstance(columns, str) else list(columns)
        require_distinct(names)
        chosen = [store.column(each) for each in names]

        obstacle = find_obstacle(cursor)
        if obstacle is None:
            try:
                return Reader(cursor, store, chosen).by_ipc()
            except UnreachableExport as error:
                obstacle = f"this process cannot open the server's GPU memory ({error})"
        message = f"the columns of {table!r} are NumPy arrays, because {obstacle}"
        warnings.warn(message, HostFallbackWarning, stacklevel=2)
        return Reader(cursor, store, chosen).by_connection()


def boot_id() -> str:
    with suppress(OSError):
        return BOOT_ID.read_text().strip()
    return ""


def find_obstacle(cursor: Cursor) -> str | None:
    """Why an export would be of no use, as far as that shows without making one."""
    ((host,),) = cursor.execute("SELECT plcuda.gstore_export_host()").fetchall()
    if host is None:
        return "the server uses the CPU device"
    if host != boot_id():
        return "the server is on another host"
    try:
        _cuda.driver().visible_gpus()
    except _cuda.CudaError as error:
        return f"this process has no GPU ({error})"
    return None


class UnreachableExport(Exception):
    pass


class Reader:
    """Reads one snapshot: an image, and by SQL the columns that have no usable form in it."""

    def __init__(self, cursor: Cursor, store: Store, columns: list[Column]) -> None:
        self._cursor = cursor
        self._store = store
        self._columns = columns
        self._objects: dict[Column, list[Any]] = {
            column: [] for column in columns if not is_read_from_image(column)
        }

    def by_ipc(self) -> Snapshot:
        """The columns are copied on the GPU, since an export ends with its connection."""
        ((_, handle),) = self._query("SELECT 0::bigint, plcuda.gstore_export({}, {}::text[])")
        try:
            length, ipc_handle = HANDLE.unpack(handle)
            try:
                gpu, address = _cuda.driver().open_export(ipc_handle)
            except _cuda.CudaError as error:
                raise UnreachableExport(error) from None
            try:
                memory = GpuMemory(gpu, address)
                image = Image(memory)
                if (image.length, image.store_oid) != (length, self._store.oid):
                    raise UnreachableExport("its handle leads to other memory")
                return self._snapshot(image, memory)
            finally:
                gpu.synchronize()
                gpu.call("cuIpcCloseMemHandle", address)
        finally:
            self._cursor.execute("SELECT plcuda.gstore_release(%s)", [handle])

    def by_connection(self) -> Snapshot:
        data = np.zeros(0, np.uint8)
        with closing(self._query("SELECT * FROM plcuda.gstore_read_image({}, {}::text[])")) as rows:
            for start, piece in rows:
                if start == 0:
                    data = np.zeros(HEAD.unpack_from(piece)[0], np.uint8)
                data[start : start + len(piece)] = np.frombuffer(piece, np.uint8)
        memory = HostMemory(data)
        return self._snapshot(Image(memory), memory)

    def _query(self, of_image: str) -> Generator[tuple[int, bytes], None, None]:
        """Yields that query's rows. The objects come in the same statement, for its snapshot."""
        names = [column.name for column in self._columns if column not in self._objects]
        query = sql.SQL(of_image).format(sql.Literal(str(self._store.oid)), sql.Literal(names))
        if self._objects:
            # The image is last, so that no failure can come between an export and its handle.
            query = sql.SQL(
                "SELECT NULL::bigint, NULL::bytea, {} FROM ONLY {} UNION ALL SELECT *{} FROM ({}) i"
            ).format(
                sql.SQL(", ").join(map(self._output, self._objects)),
                self._store.name,
                sql.SQL(", NULL" * len(self._objects)),
                query,
            )
        for start, piece, *objects in self._cursor.stream(query, binary=True):
            if start is not None:
                yield start, piece
                continue
            for values, value in zip(self._objects.values(), objects, strict=True):
                values.append(value)

    def _output(self, column: Column) -> sql.Composable:
        """As text, if psycopg would give the bytes of a binary form that it does not know."""
        name = sql.Identifier(column.name)
        known = self._cursor.adapters.get_loader(column.base_oid, Format.BINARY)
        if known and column.element_oid in (0, column.base_oid):
            return name
        return name + sql.SQL("::text[]" if column.element_oid else "::text")

    def _snapshot(self, image: Image, memory: Memory) -> Snapshot:
        contents = {}
        for column in self._columns:
            if column in self._objects:
                values = from_numpy(as_objects(self._objects[column]))
                contents[column.name] = Contents(values.array, values.nulls)
            else:
                contents[column.name] = image.contents(column)
        return Snapshot(contents, image.rows, memory.device)
