"""Handing a store to another process."""

import struct
import subprocess
import sys
from pathlib import Path

import pytest
from images import Image, define_readers, images
from stores import create_role, create_store, series

from tools.processes import wait_until

ROWS = [(1, "n1"), (2, "n2"), (3, "n3")]


@pytest.fixture
def on(device):
    create_store(device, "t", "id int, note text", rows=series(3, "i, 'n' || i"))
    return device


def open_elsewhere(handle):
    program = Path(__file__).with_name("open_export.py")
    return Image(subprocess.check_output([sys.executable, program, handle.hex()]))


def test_an_export_is_a_snapshot_of_its_own(on):
    assert define_readers(on).value("SELECT total('t')") == 6
    handle = on.value("SELECT gstore_export_ipchandle('t')")
    device = -1 if on.device_type == "cpu" else 0
    assert struct.unpack("<hbxq64x", handle) == (device, 50, 4096)
    on.run("BEGIN; DELETE FROM t")
    assert open_elsewhere(handle).contents() == ROWS
    on.run("ROLLBACK")
    assert on.value("SELECT total('t')") == 6


def test_an_export_has_only_the_chosen_columns(on):
    on.run("SELECT plcuda.gstore_prewarm('t')")
    image = open_elsewhere(on.value("SELECT plcuda.gstore_export('t', '{id}')"))
    assert (image.names, image.contents()) == (["id", ""], [(1,), (2,), (3,)])
    assert b"n1" not in image.data
    assert on.error("SELECT plcuda.gstore_export('t', '{nope}')").sqlstate == "42703"
    assert on.error("SELECT plcuda.gstore_export('t', '{NULL}')").sqlstate == "22004"


def test_an_export_outlives_its_table_and_may_be_empty(on):
    full = on.value("SELECT plcuda.gstore_export('t')")
    on.run("TRUNCATE t")
    empty = on.value("SELECT plcuda.gstore_export('t')")
    on.run("DROP FOREIGN TABLE t")
    assert (open_elsewhere(full).contents(), open_elsewhere(empty).rows) == (ROWS, 0)


def test_an_export_ends_with_its_release_or_its_connection(on, connect):
    other = connect().use_device(on.device_type)
    ours, theirs = (db.value("SELECT plcuda.gstore_export('t')") for db in [on, other])
    assert images(on, "t", "exported, reference_count") == [(True, 1)] * 2
    assert on.error("SELECT plcuda.gstore_release(%s)", theirs).sqlstate == "42704"
    assert on.value("SELECT plcuda.gstore_evict('t')") == 0
    on.run("SELECT plcuda.gstore_release(%s)", ours)
    assert len(images(on, "t")) == 1
    assert on.error("SELECT plcuda.gstore_release(%s)", ours).sqlstate == "42704"
    other.close()
    wait_until(lambda: not images(on, "t"))


def test_an_image_read_by_sql_is_the_export(on):
    rows = series(70_000, "nullif(i % 9, 0), CASE WHEN i % 5 > 0 THEN array_fill(i, '{5}') END")
    create_store(on, "wide", "id int, v real[]", rows=rows)
    on.run("DELETE FROM wide WHERE id = 4")
    for arguments in ["'wide'", "'wide', '{v}'", "'t'"]:
        export = open_elsewhere(on.value(f"SELECT plcuda.gstore_export({arguments})"))
        image = bytearray(export.length)
        for start, piece in on.rows(f"SELECT * FROM plcuda.gstore_read_image({arguments})"):
            image[start : start + len(piece)] = piece
        assert image == export.data[: export.length]
    assert on.rows("SELECT * FROM plcuda.gstore_read_image(NULL)") == []


def test_only_a_gpu_has_an_export_host(either_compiler):
    boot_id = Path("/proc/sys/kernel/random/boot_id")
    host = boot_id.read_text().strip() if boot_id.exists() else ""
    expected = host if either_compiler.device_type == "gpu" else None
    assert either_compiler.value("SELECT plcuda.gstore_export_host()") == expected


def test_an_export_needs_select_on_its_columns(on):
    role = create_role(on, "reader")
    on.run(f"GRANT SELECT (id) ON t TO {role}; SET ROLE {role}")
    for call in [
        "gstore_export_ipchandle('t')",
        "plcuda.gstore_export('t', '{id,note}')",
        "plcuda.gstore_read_image('t')",
    ]:
        assert on.error(f"SELECT {call}").sqlstate == "42501"
    assert len(on.value("SELECT plcuda.gstore_export('t', '{id}')")) == 76
    on.run("RESET ROLE")
