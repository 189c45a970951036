"""What was made with a released version still works. test/released has each one's files."""

import re
import struct

import pytest
from stores import create_store, empty_database
from support import run_client

from tools.cluster import PROJECT

RELEASED = PROJECT / "test/released"
RELEASES = sorted(path.name for path in RELEASED.iterdir() if path.is_dir())
EXTENSIONS = ["plcuda", "plcuda_ml"]
CURRENT = re.search(r"default_version = '(.*)'", (PROJECT / "plcuda.control").read_text())[1]


def released_script(extension, version):
    return (RELEASED / version / f"{extension}--{version}.sql").read_text()


def without_comments(script):
    return re.sub(r"(?m)^\s*--.*$", "", script).split()


def installed_objects(cluster, *commands):
    """All that the commands leave: the extensions' members, and their definitions and grants."""
    with empty_database(cluster) as db:
        for command in commands:
            db.run(command)
        members = db.rows("""
            SELECT extname, extversion, pg_describe_object(classid, objid, objsubid),
                   extcondition[array_position(extconfig, objid)]
            FROM pg_depend JOIN pg_extension e ON e.oid = refobjid WHERE deptype = 'e'""")
        # pg_dump passes over members, and over the grants that they were created with.
        db.run("DELETE FROM pg_depend WHERE deptype = 'e'")
        db.run("DELETE FROM pg_init_privs WHERE privtype = 'e'")
        dump = run_client(cluster, "pg_dump", "--schema-only", db.connection.info.dbname).stdout
    return sorted(members, key=repr), re.sub(r"(?m)^\\.*$", "", dump.decode())


def upgraded_objects(cluster, version, scripts):
    for name, script in scripts.items():
        (cluster.installation.extensions / name).write_text(script)
    try:
        return installed_objects(
            cluster,
            *(f"CREATE EXTENSION {name} VERSION '{version}'" for name in EXTENSIONS),
            *(f"ALTER EXTENSION {name} UPDATE" for name in EXTENSIONS),
        )
    finally:
        for name in scripts:
            (cluster.installation.extensions / name).unlink()


@pytest.fixture(scope="module")
def fresh_objects(cluster):
    return installed_objects(cluster, *(f"CREATE EXTENSION {name}" for name in EXTENSIONS))


@pytest.mark.parametrize("version", RELEASES)
def test_an_installation_of_any_release_can_be_brought_up_to_date(cluster, fresh_objects, version):
    if version == CURRENT:
        for name in EXTENSIONS:
            ours = (cluster.installation.extensions / f"{name}--{version}.sql").read_text()
            assert without_comments(ours) == without_comments(released_script(name, version)), (
                "A released version's script cannot change: see CONTRIBUTING.md."
            )
    else:
        scripts = {f"{name}--{version}.sql": released_script(name, version) for name in EXTENSIONS}
        assert upgraded_objects(cluster, version, scripts) == fresh_objects


@pytest.mark.parametrize(
    "difference",
    [
        "",
        "ALTER FUNCTION plcuda.diagnose() COST 7;",
        "GRANT DELETE ON plcuda.gstore_pages TO PUBLIC;",
    ],
)
def test_an_upgrade_script_that_misses_something_is_found(cluster, fresh_objects, difference):
    scripts = {}
    for name in EXTENSIONS:
        ours = (cluster.installation.extensions / f"{name}--{CURRENT}.sql").read_text()
        scripts[f"{name}--old.sql"] = ours + difference * (name == "plcuda")
        scripts[f"{name}--old--{CURRENT}.sql"] = ""
    assert (upgraded_objects(cluster, "old", scripts) == fresh_objects) == (not difference)


@pytest.mark.parametrize("version", RELEASES)
def test_a_dump_of_any_release_opens_whole(cluster, version):
    """Beside each store, the dump has a view that computes what it should hold."""
    with empty_database(cluster) as db:
        dump = (RELEASED / version / "database.sql").read_bytes()
        name = db.connection.info.dbname
        restore = run_client(cluster, "psql", "-Xq", "-v", "ON_ERROR_STOP=1", name, script=dump)
        assert restore.stderr == b""
        stores = [store for (store,) in db.rows("SELECT store::text FROM plcuda.stores")]
        assert stores

        def assert_whole():
            for store in stores:
                query = "SELECT count(*), md5(string_agg(r::text, '' ORDER BY r::text)) FROM {} r"
                assert db.rows(query.format(store)) == db.rows(query.format(f"expected_{store}"))

        assert_whole()
        assert db.rows("SELECT actual, expected FROM answers WHERE actual <> expected") == []
        assert db.value("SELECT count(*) FROM answers") > 0
        for store in stores:
            db.run("SELECT plcuda.gstore_compact(%s)", store)
        assert_whole()


def test_what_a_dump_does_not_show_keeps_its_bytes_too(cluster):
    """Slots and typed segments, as docs/storage.md has them. An upgrade in place finds them so."""
    with empty_database(cluster) as db:
        db.run("CREATE EXTENSION plcuda; CREATE TYPE one AS (n smallint)")
        create_store(db, "t", "c regclass, o one", rows="VALUES ('pg_class', ROW(7))")
        store, one, relation = db.rows(
            "SELECT 't'::regclass::oid, 'one'::regtype::oid, 'one'::regclass::oid"
        )[0]
        for name in ["slots", "values"]:
            db.run(f"CREATE CAST (plcuda.gstore_{name} AS bytea) WITHOUT FUNCTION")
        regclass, smallint, pg_class = 2205, 21, 1259

        slots = db.value("SELECT slots::bytea FROM plcuda.gstore_versions")
        assert slots == struct.pack("<5I", store, 1, regclass, 2, one)
        first, second = db.value(
            "SELECT array_agg(typed_values::bytea ORDER BY page DESC) FROM plcuda.gstore_pages"
        )
        head, summary = "<4IQ", "QIIHB5x"
        assert first == struct.pack(
            f"{head}{summary}I", store, 1, regclass, 1, 0, 4, 0, 4, 0, 0, pg_class
        )
        assert second[:64] == struct.pack(
            f"{head}{summary}IIhhI",
            store,
            2,
            one,
            1,
            1,
            32,
            0,
            26,
            0,
            1,
            relation,
            smallint,
            1,
            2,
            ord("s"),
        )
