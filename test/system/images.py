"""Functions that take a store, and a reader of images that follows the manual."""

import struct
from collections import namedtuple

from sharing import server_processes

Meta = namedtuple(
    "Meta", "byval align len num payload type typmod offset length values stride nulls"
)
META = struct.Struct("<bbhhHIiQQQII")

COPY_IMAGE = """
if (!arg1) return nullptr;
char* result = (char*)malloc(VARHDRSZ + arg1->h.rawsize);
SET_VARSIZE(result, VARHDRSZ + arg1->h.rawsize);
if (cudaError_t status = cudaMemcpy(VARDATA(result), arg1->map, arg1->h.rawsize, cudaMemcpyDefault))
  CUEXIT(status, "copying the image");
return result;"""

# total() sums the first column, an int. The other modes are for tests of faults and waits.
TOTAL_KERNELS = """
__global__ void add_up(const kern_data_store* kds, cl_ulong* total) {
  cl_long mine = 0;
  for (cl_uint row = get_global_id(); row < kds->nitems; row += get_global_size())
    if (const void* value = kern_get_datum_column(kds, 0, row)) mine += *(const int*)value;
  atomicAdd(total, (cl_ulong)mine);
}
__global__ void overwrite(kern_data_store* kds) { *(int*)kern_get_datum_column(kds, 0, 0) = -1; }
"""
TOTAL = """
if (!arg1) return -1;
auto* kds = (kern_data_store*)arg1->map;
if (arg2 == 1) overwrite<<<1, 1>>>(kds);
if (arg2 == 2 && cudaMemset(kds, 0, arg1->h.rawsize)) EEXIT("refused");
for (int i = 0; arg3 && i < 3000 && access(VARDATA(arg3), F_OK) != 0; i++) usleep(10000);
cl_ulong* total;
cudaMallocHost(&total, sizeof *total);
*total = 0;
add_up<<<2, 32>>>(kds, total);
if (cudaError_t status = cudaDeviceSynchronize()) CUEXIT(status, "summing");
return *total;"""


def define_readers(db):
    db.define("image(reggstore) RETURNS bytea", COPY_IMAGE)
    db.define(
        "total(reggstore, mode int = 0, wait_for text = NULL) RETURNS bigint PARALLEL SAFE",
        TOTAL,
        f"#include <unistd.h>\n{TOTAL_KERNELS}",
    )
    return db


def align(size, step):
    return -(-size // step) * step


class Image:
    def __init__(self, data):
        self.data = data = bytes(data)
        self.length, self.rows, count, self.table, self.format = struct.unpack_from("<QIIIb", data)
        self.columns = [Meta(*META.unpack_from(data, 64 + META.size * i)) for i in range(count)]
        names = data[64 + META.size * count :]
        self.names = [names[64 * i : 64 * i + 64].rstrip(b"\0").decode() for i in range(count)]

    @classmethod
    def of(cls, db, store):
        return cls(db.connection.execute(f"SELECT image('{store}')", binary=True).fetchone()[0])

    def meta(self, name):
        return self.columns[self.names.index(name)]

    def has_bitmap(self, name):
        meta = self.meta(name)
        return meta.length * 8 > align(self.rows * align(meta.len, meta.align), 8)

    def addresses(self, name):
        """Of each row's value, or None, by the rules of PG-Strom's programs."""
        meta = self.meta(name)
        start = meta.offset * 8
        if start == 0:
            return [None] * self.rows
        if meta.len < 0:
            offsets = struct.unpack_from(f"<{self.rows}I", self.data, start)
            return [start + 8 * offset if offset else None for offset in offsets]
        width = align(meta.len, meta.align)
        bitmap = start + align(self.rows * width, 8) if self.has_bitmap(name) else None
        return [
            start + width * row
            if bitmap is None or self.data[bitmap + row // 8] >> row % 8 & 1
            else None
            for row in range(self.rows)
        ]

    def values(self, name):
        decode = DECODERS[self.meta(name).type]
        return [at and decode(self.data, at) for at in self.addresses(name)]

    def contents(self):
        return list(zip(*[self.values(name) for name in self.names if name], strict=True))


def scalar(code):
    return lambda data, at: struct.unpack_from(code, data, at)[0]


def varlena(data, at):
    return data[at + 4 : at + (struct.unpack_from("<I", data, at)[0] >> 2)]


def real_array(data, at):
    elements = varlena(data, at)[20:]
    return list(struct.unpack(f"<{len(elements) // 4}f", elements))


DECODERS = {
    16: scalar("?"),
    17: varlena,
    20: scalar("<q"),
    21: scalar("<h"),
    23: scalar("<i"),
    25: lambda data, at: varlena(data, at).decode(),
    700: scalar("<f"),
    1021: real_array,
}


def images(db, store, columns="rows"):
    query = f"SELECT {columns} FROM plcuda.gstore_images WHERE store::oid = %s::regclass"
    return sorted(db.rows(query, store))


def keeper_pid(cluster):
    """None if no keeper is running."""
    keepers = server_processes(cluster, "plcuda-keeper")
    assert len(keepers) <= 1
    return keepers[0] if keepers else None
