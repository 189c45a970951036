"""plcuda.open: over the connection, by IPC through a fake driver, and on a GPU."""

import ctypes
import datetime as dt
import gc
import os
import struct
import subprocess
import sys
import warnings
from decimal import Decimal
from pathlib import Path

import numpy as np
import psycopg
import pytest
from images import images
from stores import create_role, create_store, series

import plcuda
from plcuda import _cuda, _open
from tools.cluster import PROJECT
from tools.processes import wait_until
from tools.toolkit import find_cuda_home

pytestmark = pytest.mark.filterwarnings("error::plcuda.HostFallbackWarning")

ROWS = 70_001  # More than a chunk, and than one copy of rows.
IDS = np.arange(ROWS)
NUMBERS = {
    "flag": IDS % 3 == 0,
    "small": (IDS % 100).astype("i2"),
    "int": IDS.astype("i4"),
    "big": IDS << 40,
    "x": IDS.astype("f4"),
    "y": IDS / 7,
    "emb": np.add.outer(IDS, [0, 0.25, 0.5]).astype("f4"),
    "cube": np.add.outer(IDS, [[1, 2, 3], [4, 5, 6]]),
}


@pytest.fixture(scope="module")
def fake_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "fake_driver.so"
    source = Path(__file__).with_name("fake_driver.cpp")
    command = ["g++", "-shared", "-fPIC", "-I", Path(find_cuda_home(), "include"), "-o", library]
    # Its calls to itself must not reach a real driver that is loaded too.
    subprocess.run([*command, "-Wl,-Bsymbolic", source], check=True)
    return str(library)


@pytest.fixture
def use_driver(db, monkeypatch):
    """Makes the client take the CPU device's exports for a GPU's, and gives it that driver."""

    def use(library):
        monkeypatch.setattr(_cuda, "LIBRARY", library)
        _cuda.driver.cache_clear()
        claim_host(db.use_device("cpu"), _open.boot_id())

    yield use
    _cuda.driver.cache_clear()


@pytest.fixture
def fake(use_driver, fake_library):
    use_driver(fake_library)
    gc.collect()
    return ctypes.CDLL(fake_library)


@pytest.fixture(
    params=[
        "cpu",
        pytest.param("fake", marks=pytest.mark.toolkit),
        pytest.param("gpu", marks=pytest.mark.gpu),
    ]
)
def on(request, db):
    db.use_device("gpu" if request.param == "gpu" else "cpu")
    db.place = {"cpu": "cpu", "fake": "cuda:1", "gpu": "cuda:0"}[request.param]
    if request.param == "fake":
        request.getfixturevalue("fake")
    return db


def claim_host(db, host):
    """It lasts as long as the transaction that it begins, which is never committed."""
    db.run(
        f"""BEGIN; CREATE OR REPLACE FUNCTION plcuda.gstore_export_host() RETURNS text
            LANGUAGE sql RETURN '{host}'"""
    )


def opened(db, table="t", columns=None):
    with warnings.catch_warnings():
        if db.place == "cpu":
            warnings.simplefilter("ignore", plcuda.HostFallbackWarning)
        snapshot = plcuda.open(db.connection, table, columns)
    assert snapshot.device == db.place
    return snapshot


def fetched(db, array):
    """From the device on which numbers should be."""
    if db.place == "cpu":
        assert type(array) is np.ndarray and array.flags.c_contiguous and array.flags.writeable
        return array
    assert array.device == db.place
    return array.to_numpy()


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_what_was_loaded_comes_back(on):
    bits = np.add.outer(IDS, np.arange(13)) % 3 == 0
    plcuda.load(on.connection, "t", {**NUMBERS, "bits": bits})
    with opened(on) as t:
        assert (list(t), t.rows) == ([*NUMBERS, "bits"], ROWS)
        for name, expected in {**NUMBERS, "bits": np.packbits(bits, axis=1)}.items():
            assert_same(fetched(on, t[name]), expected)
        assert not fetched(on, t.with_nulls("x")[1]).any()


def test_rows_line_up_after_changes_and_with_a_loaded_image(on):
    columns = "gone int, id int, note text, v real[]"
    create_store(on, "t", columns, rows=series(ROWS, "0, i, i, ARRAY[i]"))
    on.run("SELECT plcuda.gstore_prewarm('t'); ALTER FOREIGN TABLE t DROP gone")
    on.run("DELETE FROM t WHERE id % 4 = 0; UPDATE t SET id = id WHERE id % 999 = 0")
    on.run("CREATE TABLE child () INHERITS (t); INSERT INTO child VALUES (0, '0', '{0}')")
    with opened(on, columns=["v", "note", "id"]) as t:
        ids = fetched(on, t["id"])
        assert (list(t), sorted(ids)) == (
            ["v", "note", "id"],
            [i for i in range(ROWS + 1) if i % 4],
        )
        assert (t["note"].astype(int) == ids).all() and (ids == fetched(on, t["v"]).T).all()


def test_nulls_never_pass_for_zeros(on):
    values = "nullif(i % 3, 1), CASE WHEN i % 3 <> 1 THEN ARRAY[[i], [i]] END"
    create_store(on, "t", "x int2, v int[], none float8, bits bit(9)", rows=series(11, values))
    ids = np.arange(1, 12, dtype="i4")
    nulls = ids % 3 == 1
    with opened(on) as t:
        for name, expected, expected_nulls in [
            ("x", (ids % 3 * ~nulls).astype("i2"), nulls),
            ("v", (ids * ~nulls).repeat(2).reshape(11, 2, 1), nulls),
            ("none", np.zeros(11), ids > 0),
            ("bits", np.zeros((11, 2), "u1"), ids > 0),
        ]:
            with pytest.raises(ValueError, match="with_nulls"):
                t[name]
            values, mask = t.with_nulls(name)
            assert_same(fetched(on, values), expected)
            assert_same(fetched(on, mask), expected_nulls)


def test_other_types_are_on_the_host(on):
    on.run("CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN label AS text; SET TIME ZONE 9")
    create_store(on, "t", "d date, z timestamptz, s label, n numeric, m mood, a text[], i interval")
    on.run("INSERT INTO t VALUES ('1969-07-20', '2024-01-01', 'é', 1.5, 'sad', '{a}', '1 day')")
    on.run("INSERT INTO t DEFAULT VALUES")
    with opened(on) as t:
        firsts = [dt.date(1969, 7, 20), dt.datetime(2023, 12, 31, 15), "é", Decimal("1.5"), "sad"]
        firsts += [["a"], dt.timedelta(1)]
        assert [column.tolist() for column in t.values()] == [[each, None] for each in firsts]
        assert [t.with_nulls(name)[1].tolist() for name in t] == [[False, True]] * 7


def test_a_column_with_no_array_form_is_refused_alone(on):
    create_store(on, "t", "ragged int[], holes int[], turned int[], bits varbit, d date, id int")
    on.run(
        """INSERT INTO t VALUES ('{1}', '{NULL}', '{{1,2}}', '1', 'infinity', 1),
                                ('{1,2}', '{1}', '{{1},{2}}', '11', 'today', 2)"""
    )
    with opened(on) as t:
        for name in ["ragged", "holes", "turned", "bits", "d"]:
            with pytest.raises(ValueError, match=f"column '{name}'"):
                t[name]
        assert fetched(on, t["id"]).tolist() == [1, 2]


def test_empty_stores_and_arrays(on):
    create_store(on, "t", "x real, v int[], b bit(9), s text, d date")
    assert [column.shape for column in opened(on).values()] == [(0,), (0, 0), (0, 2), (0,), (0,)]
    on.run("INSERT INTO t (v) VALUES ('{}'), ('{}')")
    assert fetched(on, opened(on, columns="v")["v"]).shape == (2, 0)
    assert opened(on, columns=[]).rows == 2


@pytest.mark.pgvector
def test_pgvector(on):
    on.run("BEGIN; CREATE EXTENSION IF NOT EXISTS vector")
    create_store(on, "t", "v vector")
    plcuda.load(on.connection, "t", {"v": NUMBERS["emb"][:9]})
    assert_same(fetched(on, opened(on)["v"]), NUMBERS["emb"][:9])


def test_halfvec_by_a_stand_in(on):
    """Not every pgvector has the type. This one keeps the bytes that it is sent, as bytea does."""
    on.run("CREATE TYPE halfvec")
    for name, argument, result in [
        ("in", "cstring", "halfvec"),
        ("out", "halfvec", "cstring"),
        ("recv", "internal", "halfvec"),
    ]:
        on.run(
            f"""CREATE FUNCTION halfvec_{name}({argument}) RETURNS {result}
                LANGUAGE internal STRICT AS 'bytea{name}'"""
        )
    on.run("CREATE TYPE halfvec (INPUT = halfvec_in, OUTPUT = halfvec_out, RECEIVE = halfvec_recv)")
    create_store(on, "t", "v halfvec")
    plcuda.load(on.connection, "t", {"v": np.array([[1, 0.5]])})
    assert on.value("DELETE FROM t RETURNING v") == "\\x" + struct.pack(">hh2e", 2, 0, 1, 0.5).hex()
    on.run("INSERT INTO t VALUES (%s)", "\\x" + struct.pack("<hh2e", 2, 0, 1, 0.5).hex())
    assert_same(fetched(on, opened(on)["v"]), np.array([[1, 0.5]], "f2"))


def test_arrays_outlast_the_snapshot_the_store_and_the_connection(on):
    plcuda.load(on.connection, "t", {"x": [1, 2]})
    with opened(on) as first, opened(on) as second:
        kept, twin = first["x"], second["x"]
        wait_until(lambda: not images(on, "t"))
    with pytest.raises(ValueError, match="closed"):
        first["x"]
    on.run("DROP FOREIGN TABLE t")
    on.close()
    del first, second
    assert fetched(on, kept).tolist() == fetched(on, twin).tolist() == [1, 2]


def test_bad_requests_leave_the_transaction_usable(on):
    create_store(on, "t", "x int, secret int, note text", rows="VALUES (1, 2, 'a')")
    on.run("BEGIN; CREATE TABLE heap ()")
    on.run(f"GRANT SELECT (x) ON t TO {create_role(on, 'reader')}; SET ROLE {on.schema}_reader")
    for table, columns, error, message in [
        ("public.t", None, ValueError, "does not exist; name a schema"),
        ("heap", None, ValueError, "not a store"),
        ("t", ["X"], ValueError, "no column 'X'"),
        ("t", ["x", "x"], ValueError, "more than once"),
        ("t", ["secret"], psycopg.errors.InsufficientPrivilege, "permission denied"),
        ("t", ["note"], psycopg.errors.InsufficientPrivilege, "permission denied"),
    ]:
        with pytest.raises(error, match=message):
            opened(on, table, columns)
    t = opened(on, columns=["x"])
    assert (t.rows, "x" in t, "secret" in t, t.get("secret")) == (1, True, False, None)


def assert_falls_back(db, reason):
    plcuda.load(db.connection, "t", {"x": [1, 2], "s": ["a", "b"]})
    with pytest.warns(plcuda.HostFallbackWarning, match=reason) as said:
        t = plcuda.open(db.connection, "t")
    assert (t.device, t["x"].tolist(), t["s"].tolist()) == ("cpu", [1, 2], ["a", "b"])
    assert said[0].filename == __file__
    wait_until(lambda: not images(db, "t"))


def test_it_says_that_the_device_is_the_cpu(db):
    assert_falls_back(db.use_device("cpu"), "the CPU device")


def test_it_says_that_the_server_is_elsewhere(db):
    claim_host(db, "another")
    assert_falls_back(db, "another host")


def test_it_says_that_there_is_no_driver(db, use_driver, tmp_path):
    use_driver(str(tmp_path / "absent.so"))
    assert_falls_back(db, "this process has no GPU")


@pytest.mark.toolkit
def test_it_says_that_no_gpu_opens_the_export(db, fake, monkeypatch):
    monkeypatch.setattr(_cuda.Driver, "visible_gpus", lambda _: [0])
    assert_falls_back(db, "cuIpcOpenMemHandle_v2 failed: a fake error")
    assert fake.fake_retained(0) == 0


@pytest.mark.toolkit
def test_values_stay_on_the_device_and_memory_is_freed(db, fake):
    plcuda.load(db.connection, "t", {"x": IDS, "emb": NUMBERS["emb"]})
    before = fake.fake_bytes_to_host()
    with plcuda.open(db.connection, "t") as t:
        assert fake.fake_blocks() == 2 and fake.fake_bytes_to_host() - before < 4096
        capsule = t["emb"].__dlpack__()
    assert fake.fake_blocks() == 1
    del capsule
    assert fake.fake_blocks() == 0

    fake.fake_limit(ctypes.c_size_t(IDS.nbytes))
    with pytest.raises(MemoryError, match="open fewer columns"):
        plcuda.open(db.connection, "t")
    fake.fake_limit(ctypes.c_size_t(-1))
    wait_until(lambda: not images(db, "t"))
    assert fake.fake_blocks() == 0


def described(capsule):
    """Its DLTensor's data, device, type and shape."""
    at = ctypes.addressof(plcuda._gpu_array.tensor_in(capsule))
    *fields, shape, _, offset = struct.unpack("<QiiiBBHQQQ", ctypes.string_at(at, 48))
    data, device_type, device, dimensions, *dtype = fields
    lengths = struct.unpack(f"<{dimensions}q", ctypes.string_at(shape, 8 * dimensions))
    return data + offset, (device_type, device), tuple(dtype), lengths


@pytest.mark.toolkit
def test_both_protocols_describe_the_same_memory(db, fake):
    plcuda.load(db.connection, "t", {name: column[:5] for name, column in NUMBERS.items()})
    t = plcuda.open(db.connection, "t")
    for name, dtype in [("flag", (6, 8, 1)), ("small", (0, 16, 1)), ("emb", (2, 32, 1))]:
        array, shape = t[name], NUMBERS[name][:5].shape
        interface = array.__cuda_array_interface__
        assert (interface["shape"], interface["typestr"]) == (shape, NUMBERS[name].dtype.str)
        capsule = array.__dlpack__(stream=1, max_version=(1, 0), dl_device=(2, 1))
        assert described(capsule) == (interface["data"][0], (2, 1), dtype, shape)
        copy = array.__dlpack__(copy=True)
        assert described(copy)[0] != described(capsule)[0]
    with pytest.raises(BufferError):
        array.__dlpack__(dl_device=(1, 0))
    with pytest.raises(TypeError, match="to_numpy"):
        np.asarray(array)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "way", ["torch.as_tensor", "torch.from_dlpack", "cupy.asarray", "cupy.from_dlpack"]
)
def test_libraries_take_a_column_in_place(db, way):
    library, function = way.split(".")
    take = getattr(pytest.importorskip(library), function)
    plcuda.load(db.use_device("gpu").connection, "t", NUMBERS)
    with plcuda.open(db.connection, "t") as t:
        taken = {name: take(column) for name, column in t.items()}
        for name, array in taken.items():
            address = array.data_ptr() if library == "torch" else array.data.ptr
            assert address == t[name].__cuda_array_interface__["data"][0]

    # Memory that had been freed would now be used again, for zeros.
    db.run("UPDATE t SET x = 0, int = 0, emb = '{0,0,0}'")
    with plcuda.open(db.connection, "t") as again:
        assert not take(again["x"]).any()
        db.run("TRUNCATE t")
        assert tuple(take(plcuda.open(db.connection, "t")["x"]).shape) == (0,)
        db.close()
        for name, array in taken.items():
            assert_same(array.cpu().numpy() if library == "torch" else array.get(), NUMBERS[name])
        assert float(taken["emb"].max()) == ROWS - 0.5


OTHER_PROCESS = """
import plcuda, psycopg, sys
with psycopg.connect() as conn:
    t = plcuda.open(conn, "t", schema=sys.argv[1])
x = t["x"]
print(t.device, x if t.device == "cpu" else x.to_numpy())
left_for_the_exit = x.__dlpack__()
"""


@pytest.mark.gpu
@pytest.mark.parametrize(("visible", "device"), [("", "cpu"), (None, "cuda:0")])
def test_a_process_of_its_own(db, cluster, visible, device):
    plcuda.load(db.connection, "t", {"x": [1, 2]})
    environment = cluster.client_environment()
    paths = [str(PROJECT / "python/src"), os.environ.get("PYTHONPATH", "")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if visible is not None:
        environment["CUDA_VISIBLE_DEVICES"] = visible
    command = [sys.executable, "-P", "-c", OTHER_PROCESS, db.schema]
    assert subprocess.check_output(command, env=environment, text=True) == f"{device} [1 2]\n"
