"""What a function sees of a store, on either device."""

import random
import struct

import pytest
from images import Image, define_readers, images
from stores import CHUNK_ROWS, FORCE_PARALLEL, create_role, create_store, series, statistic

from tools import sanitizers

MIXED = "id int, small int2, big int8, label bool, x real, emb real[], note text"
MIXED_ROW = """i, i % 100, nullif(i, i / 7 * 7) * 1000000000::int8, i % 3 = 0, i / 4.0,
    CASE WHEN i % 11 <> 0 THEN ARRAY[i, 1, 2]::real[] END, repeat('n', nullif(i % 9, 8))"""


@pytest.fixture
def on(device):
    return define_readers(device)


def assert_sees_the_rows(db):
    seen = [] if db.value("SELECT image('t') IS NULL") else Image.of(db, "t").contents()
    assert seen == db.connection.execute("TABLE t", prepare=False).fetchall()


def test_the_head_describes_the_table(on):
    on.run("CREATE DOMAIN price AS real")
    create_store(on, "t", "id int, gone text, cost price, code varchar(5), absent int, at timetz")
    on.run("INSERT INTO t VALUES (1, 'x', 2, 'ab', NULL, '12:00Z'); ALTER TABLE t DROP gone")
    image = Image.of(on, "t")
    assert (image.rows, image.table, image.format) == (1, on.value("SELECT 't'::regclass::oid"), 5)
    assert image.length == len(image.data) == on.value("SELECT gstore_fdw_rawsize('t')") == 4096
    assert image.names == ["id", "", "cost", "code", "absent", "at"]
    described = [(m.num, m.type, m.typmod, m.len, m.align, m.byval) for m in image.columns]
    assert described == [
        (1, 23, -1, 4, 4, 1),
        (2, 0, 0, 0, 0, 0),
        (3, 700, -1, 4, 4, 1),
        (4, 1043, 9, -1, 4, 0),
        (5, 23, -1, 4, 4, 1),
        (6, 1266, -1, 12, 8, 0),
    ]
    assert [m.offset != 0 for m in image.columns] == [True, False, True, True, False, True]
    assert all(m.offset * 8 % 256 == 0 for m in image.columns)


def test_a_program_for_pg_strom_runs_unchanged(device):
    device.define(
        "column_sum(reggstore, int2[]) RETURNS float8",
        """
        char head[KDS_LEAST_LENGTH];
        kern_data_store* kds = (kern_data_store*)head;
        if (arg1->h.format != GSTORE_FDW_FORMAT__PGSTROM) EEXIT("wrong format");
        if (cudaSetDevice(arg1->h.device_id)) EEXIT("wrong device");
        for (char byte : arg1->h.ipc_mhandle.data) if (byte) EEXIT("a handle in an argument");
        cudaMemcpy(kds, arg1->map, KDS_LEAST_LENGTH, cudaMemcpyDeviceToHost);
        if (KERN_DATA_STORE_HEAD_LENGTH(kds) > KDS_LEAST_LENGTH) EEXIT("too wide");
        if (kds->format != KDS_FORMAT_COLUMN || kds->length != arg1->h.rawsize) EEXIT("bad head");
        const int column = ((VectorTypeShort*)arg2)->values[0] - 1;
        printf("%s\\n", KERN_DATA_STORE_ATTNAMES(kds)[column].data);
        if (kds->colmeta[column].atttypid != PG_FLOAT4OID) EEXIT("not real");
        double* total;
        cudaMallocManaged(&total, sizeof *total);
        *total = 0;
        add<<<(kds->nitems + 127) / 128, 128>>>(arg1, column, total);
        cudaDeviceSynchronize();
        return *total;""",
        """
        static_assert(sizeof(GstoreIpcHandle) == 80 && offsetof(GstoreIpcHandle, rawsize) == 8);
        static_assert(sizeof(GstoreIpcHandle().ipc_mhandle.d) == sizeof(cudaIpcMemHandle_t));
        KERNEL_FUNCTION(void) add(GstoreIpcMapping* store, int column, double* total) {
          kern_data_store* kds = (kern_data_store*)store->map;
          cl_float* x = (cl_float*)((char*)kds + __kds_unpack(kds->colmeta[column].va_offset));
          if (get_global_id() < kds->nitems) atomicAdd(total, (double)x[get_global_id()]);
        }""",
    )
    create_store(
        device, "ft", "id int, x real", "pinning '0', format 'pgstrom'", series(999, "i, i")
    )
    assert device.value("SELECT column_sum('ft', attnums_of('ft', '{x}'))") == 499_500
    assert device.notices == ["x"]


def test_every_change_reaches_the_image(on):
    """Each image but the first is derived from the one before."""
    create_store(on, "t", MIXED, rows=series(CHUNK_ROWS + 1001, MIXED_ROW))
    changes = [
        "DELETE FROM t WHERE id % 97 = 0",
        f"INSERT INTO t {series(13, MIXED_ROW)}",
        "UPDATE t SET note = 'longer than before', big = NULL WHERE id % 1000 = 1",
        "BEGIN; DELETE FROM t WHERE id < 66000",
        "ROLLBACK",
        "ALTER TABLE t ADD extra int, DROP small; ALTER TABLE t RENAME x TO y",
        "DELETE FROM t WHERE id BETWEEN 50 AND 65900; INSERT INTO t (extra) VALUES (5)",
        "SELECT plcuda.gstore_compact('t')",
    ]
    assert_sees_the_rows(on)
    for change in changes:
        on.run(change)
        assert_sees_the_rows(on)
    assert Image.of(on, "t").names == ["id", "", "big", "label", "y", "emb", "note", "extra"]


def test_random_small_changes_reach_the_image(on):
    create_store(on, "t", MIXED)
    dice = random.Random(5)
    for step in range(120):
        some = f"WHERE id % {dice.randint(2, 9)} = {dice.randint(0, 1)}"
        change = dice.choice(
            [f"INSERT INTO t {series(dice.randint(1, 40), MIXED_ROW)}"] * 4
            + [f"DELETE FROM t {some}", "DELETE FROM t WHERE emb IS NULL OR big IS NULL"]
            + [f"UPDATE t SET id = id + {step}, emb = emb || 1::real {some}"]
            + ["DELETE FROM t WHERE cardinality(emb) <> 3"]
        )
        on.run(f"BEGIN; {change}")
        assert_sees_the_rows(on)
        on.run(dice.choice(["COMMIT", "COMMIT", "ROLLBACK"]))
        assert_sees_the_rows(on)


def test_only_live_rows_decide_the_layout(on):
    create_store(on, "t", "id int, emb real[]", rows=series(100, "i, ARRAY[i, i, i, i, i]"))
    on.run("INSERT INTO t VALUES (NULL, '{1}')")
    image = Image.of(on, "t")
    assert image.has_bitmap("id") and image.meta("emb").stride == 0
    on.run("DELETE FROM t WHERE id IS NULL")
    image = Image.of(on, "t")
    assert not image.has_bitmap("id") and image.meta("emb").stride == 48


@pytest.mark.parametrize(
    ("column", "value", "payload", "first_bytes"),
    [
        ("real[]", "array_fill(i::real, '{128}')", 24, struct.pack("<f", 1)),
        ("int2[]", "array_fill(i::int2, '{2,3}')", 32, b"\1\0\1\0"),
        ("bit(1024)", "(i * 128)::bit(8) || 0::bit(1016)", 8, b"\x80\0\0\0"),
    ],
)
def test_values_of_one_length_are_a_matrix(on, column, value, payload, first_bytes):
    create_store(on, "t", f"v {column}", rows=series(50, f"CASE WHEN i <> 9 THEN {value} END"))
    image = Image.of(on, "t")
    meta = image.meta("v")
    first = meta.offset * 8 + meta.values
    assert (meta.payload, meta.nulls, meta.stride % 16, (first + payload) % 256) == (
        payload,
        1,
        0,
        0,
    )
    expected = [first + row * meta.stride if row != 8 else None for row in range(50)]
    assert image.addresses("v") == expected
    assert image.data[first + payload :][:4] == first_bytes


def test_the_accessor_finds_each_value(device):
    device.define(
        "addresses(reggstore, int, int) RETURNS int8[]",
        """
        VectorTypeLong* found;
        cudaMallocHost(&found, ARRAY_VECTOR_RAWSIZE(8, arg3));
        INIT_ARRAY_VECTOR(found, PG_INT8OID, 8, arg3);
        find<<<1, arg3>>>((kern_data_store*)arg1->map, arg2, found->values);
        return found;""",
        """
        __global__ void find(kern_data_store* kds, int column, cl_long* found) {
          const char* value = (char*)kern_get_datum_column(kds, column, threadIdx.x);
          found[threadIdx.x] = value ? value - (char*)kds : 0;
        }""",
    )
    create_store(define_readers(device), "t", f"{MIXED}, absent int", rows=series(99, MIXED_ROW))
    image = Image.of(device, "t")
    for number, name in enumerate(image.names):
        expected = [address or 0 for address in image.addresses(name)]
        assert device.value("SELECT addresses('t', %s, 100)", number) == [*expected, 0]
    assert device.value("SELECT addresses('t', 8, 1)") == [0]


def test_a_kernel_decompresses_values(device):
    device.define(
        "expand(reggstore, int, cut int = 0) RETURNS bytea",
        """
        char* out;
        cudaMallocHost(&out, 1 << 20);
        fetch<<<1, 1>>>((kern_data_store*)arg1->map, arg2, arg3, out);
        cudaDeviceSynchronize();
        printf("%s\\n", out[(1 << 20) - 1] ? "compressed" : "plain");
        return VARSIZE(out) < VARHDRSZ ? nullptr : out;""",
        """
        __global__ void fetch(kern_data_store* kds, int row, int cut, char* out) {
          const char* value = (char*)kern_get_datum_column(kds, 0, row);
          if ((out[(1 << 20) - 1] = VARATT_IS_COMPRESSED(value))) {
            SET_VARSIZE(out, VARHDRSZ + pglz_decompress(
                TOAST_COMPRESS_RAWDATA(value), VARSIZE(value) - TOAST_COMPRESS_HDRSZ - cut,
                VARDATA(out), TOAST_COMPRESS_RAWSIZE(value)));
          } else {
            memcpy(out, value, VARSIZE(value));
          }
        }""",
    )
    dice = random.Random(1)
    words = [dice.randbytes(dice.randint(1, 40)) for _ in range(30)]
    values = [b"a" * 70_000, b"".join(dice.choices(words, k=3000)), b"short", dice.randbytes(999)]
    create_store(device, "t", "v bytea OPTIONS (compression 'pglz')")
    for value in values:
        device.run("INSERT INTO t VALUES (%s)", value)

    def expand_all():
        device.notices.clear()
        return [device.value("SELECT expand('t', %s)", row) for row in range(4)], device.notices

    assert expand_all() == (values, ["compressed", "compressed", "plain", "plain"])
    assert device.rows("SELECT DISTINCT expand('t', 1, i) FROM generate_series(1, 40) i") == [
        (None,)
    ]
    device.run("ALTER TABLE t ALTER v OPTIONS (SET compression 'none')")
    assert expand_all() == (values, ["plain"] * 4)


def test_an_empty_or_null_store_is_a_null_pointer(on):
    create_store(on, "t", "id int")
    assert on.rows("SELECT total('t'), total(NULL)") == [(-1, -1)]
    on.run("INSERT INTO t VALUES (4)")
    assert on.value("SELECT total('t')") == 4
    on.run("DELETE FROM t")
    assert on.value("SELECT total('t')") == -1


def test_a_function_sees_its_own_transaction_and_no_other(on, connect):
    other = connect().use_device(on.device_type)
    create_store(on, "t", "id int", rows="VALUES (1)")

    def totals():
        return on.value("SELECT total('t')"), other.value("SELECT total('t')")

    on.run("BEGIN; INSERT INTO t VALUES (10); SAVEPOINT s")
    assert totals() == (11, 1)
    on.run("UPDATE t SET id = id * 2")
    assert totals() == (22, 1)
    on.run("ROLLBACK TO s")
    assert totals() == (11, 1)
    on.run(f"PREPARE TRANSACTION '{on.schema}'")
    assert totals() == (1, 1)
    other.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    on.run(f"COMMIT PREPARED '{on.schema}'")
    on.run("SELECT plcuda.gstore_compact('t'), plcuda.gstore_evict('t')")
    assert totals() == (11, 1)
    other.run("COMMIT")
    assert totals() == (11, 11)


def test_a_function_sees_what_its_own_command_sees(on):
    create_store(on, "t", "id int", rows="VALUES (1)")
    assert on.rows("INSERT INTO t VALUES (10), (20) RETURNING total('t')") == [(1,), (1,)]
    on.run("""
        CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql
          AS $$BEGIN RAISE NOTICE '%', total('t') - (SELECT sum(id) FROM t) || ' ' || total('t');
                     RETURN NEW; END$$;
        CREATE TRIGGER before BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION tell();
        CREATE TRIGGER after AFTER INSERT ON t EXECUTE FUNCTION tell();
        BEGIN;
        DECLARE early CURSOR FOR SELECT total('t');
        INSERT INTO t VALUES (100), (200)""")
    assert on.notices == ["0 31", "0 131", "0 331"]
    assert on.value("FETCH early") == 31
    on.run(FORCE_PARALLEL)
    assert on.value("SELECT total('t')") == 331
    on.run("ROLLBACK")


def test_one_image_serves_every_connection(on, connect):
    create_store(on, "t", "id int", rows=series(100))
    callers = [on, connect().use_device(on.device_type)]
    assert [db.value("SELECT total('t')") for db in callers * 2] == [5050] * 4
    on.run("UPDATE t SET id = 0 WHERE false")
    assert on.value("SELECT total('t')") == 5050
    shown = (
        "device_type, device, rows, bytes, reference_count, exported, last_use <= clock_timestamp()"
    )
    assert images(on, "t", shown) == [(on.device_type, 0, 100, 4096, 0, False, True)]
    assert statistic(on, "t", "loads") == 1


def test_a_call_takes_several_stores(device):
    device.define("same(reggstore, reggstore) RETURNS bool", "return arg1->map == arg2->map;")
    for name in "tu":
        create_store(device, name, "id int", rows=series(3))
    assert device.rows("SELECT same('t', 'u'), same('t', 't')") == [(False, True)]


@pytest.mark.skipif(bool(sanitizers.KERNEL_CHECKER), reason="compute-sanitizer reports the write")
@pytest.mark.parametrize("mode", [1, 2], ids=["by a kernel", "by cudaMemset"])
def test_an_image_cannot_be_written(on, mode):
    create_store(on, "t", "id int", rows=series(100))
    error = on.error("SELECT total('t', %s)", mode)
    assert error.sqlstate == "38000"
    if mode == 1:
        assert ("a store's image" if on.device_type == "cpu" else "cudaError") in str(error)
    assert on.rows("SELECT total('t'), sum(id) FROM t") == [(5050, 5050)]
    assert statistic(on, "t", "loads") == 1


def test_an_image_cannot_be_made_writable_or_returned(cpu):
    cpu.define(
        "unprotect(reggstore) RETURNS int",
        "return mprotect(arg1->map, 4096, PROT_READ | PROT_WRITE);",
        "#include <sys/mman.h>",
    )
    cpu.define("leak(reggstore) RETURNS bytea", "return arg1->map;")
    create_store(cpu, "t", "id int", rows=series(3))
    assert cpu.value("SELECT unprotect('t')") == -1
    assert "pointer to device memory" in str(cpu.error("SELECT leak('t')"))


@pytest.mark.unsanitized("debug checks")
def test_debugging_knows_an_image_for_device_memory(cpu):
    cpu.run("SET plcuda.debug = on")
    cpu.define("peek(reggstore) RETURNS int", "return ((kern_data_store*)arg1->map)->nitems;")
    create_store(define_readers(cpu), "t", "id int", rows=series(100))
    assert cpu.value("SELECT total('t')") == 5050
    assert "of a store's image" in str(cpu.error("SELECT peek('t')"))


def test_an_argument_needs_select_on_every_column(on):
    create_store(on, "t", "id int, secret int", rows="VALUES (1, 2)")
    role = create_role(on, "reader")
    assert on.value("SELECT total('t')") == 1
    on.run(f"GRANT SELECT (id) ON t TO {role}; SET ROLE {role}")
    assert on.error("SELECT total('t')").sqlstate == "42501"
    on.run(f"RESET ROLE; GRANT SELECT (secret) ON t TO {role}; SET ROLE {role}")
    assert on.value("SELECT total('t')") == 1
    on.run("RESET ROLE")


def test_a_plan_follows_a_store_that_is_made_again(on):
    on.run("""CREATE FUNCTION kept() RETURNS bigint LANGUAGE plpgsql
              AS $$BEGIN RETURN total('t'); END$$""")
    for value in [1, 2]:
        create_store(on, "t", "id int", rows=f"VALUES ({value})")
        assert on.value("SELECT kept()") == value
        on.run("DROP FOREIGN TABLE t")


@pytest.mark.gpu
def test_a_store_on_a_missing_gpu_is_refused(db):
    define_readers(db.use_device("gpu"))
    create_store(db, "t", "id int", "device_id '99'", series(3))
    assert "GPU 99 does not exist" in str(db.error("SELECT total('t')"))
    assert "GPU 99 does not exist" in str(db.error("SELECT plcuda.gstore_prewarm('t')"))
    assert db.use_device("cpu").value("SELECT total('t')") == 6
