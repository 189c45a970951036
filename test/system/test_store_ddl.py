"""ALTER and DROP of a store act as on a heap table or are refused. No bytes change meaning."""

import pytest
from stores import Twins, contents, create_role, create_store, internal_rows, series

ROWS = "VALUES (1, 1.5, 'a'), (2, NULL, 'b'), (3, 3.5, NULL)"


@pytest.fixture
def twins(connect):
    twins = Twins(connect)
    twins.create("t", "id int, x real, note text", rows=ROWS)
    return twins


@pytest.mark.parametrize(
    "changes",
    [
        ["ADD more bigint"],
        ["ADD more text DEFAULT NULL"],
        ["ADD more int", "ALTER more SET DEFAULT 7"],
        ["DROP x"],
        ["DROP note", "ADD note int"],
        ["DROP x, ADD x real"],
        ["DROP x, DROP note"],
        ["RENAME note TO remark"],
        ["RENAME x TO y", "RENAME note TO x", "RENAME y TO note"],
        ["ALTER id SET NOT NULL", "ALTER id DROP NOT NULL"],
        ["ADD CHECK (x > 0)"],
    ],
    ids="; ".join,
)
def test_old_and_new_rows_follow_a_change_of_columns(twins, changes):
    script = "".join(f"ALTER TABLE t {change}; TABLE t;" for change in changes)
    twins.run(f"BEGIN; INSERT INTO t VALUES (4, 4.5, 'd'); {script} ROLLBACK")
    twins.run(f"TABLE t; {script}")
    twins.run("INSERT INTO t (id) VALUES (5); UPDATE t SET id = -id WHERE id = 1 RETURNING *")
    twins.run("DELETE FROM t WHERE id = 2 RETURNING *")
    twins.store.run("SELECT plcuda.gstore_compact('t')")
    twins.run("TABLE t")


def test_a_column_added_and_rolled_back_leaves_nothing_to_its_successor(twins):
    twins.run("""
        BEGIN; SAVEPOINT a; ALTER TABLE t ADD more text; UPDATE t SET more = 'text'; ROLLBACK TO a;
        ALTER TABLE t ADD more bigint; INSERT INTO t (more) VALUES (8); COMMIT; TABLE t""")


def test_rows_survive_dropping_the_type_of_a_column(twins):
    twins.run("CREATE TYPE mood AS ENUM ('sad'); ALTER TABLE t ADD m mood")
    twins.run("UPDATE t SET m = 'sad'")
    twins.run("SET client_min_messages = warning; DROP TYPE mood CASCADE")
    twins.run("DELETE FROM t WHERE id = 1")
    twins.store.run("SELECT plcuda.gstore_compact('t')")
    twins.run("TABLE t")


def test_rows_follow_a_store_to_its_new_name_schema_and_owner(db):
    create_store(db, "t", "id int", rows="VALUES (1)")
    elsewhere = f'"{db.schema} else.where"'
    db.run(f"""
        CREATE SCHEMA {elsewhere};
        ALTER TABLE t OWNER TO {create_role(db, "heir")};
        ALTER TABLE t RENAME TO u;
        ALTER TABLE u SET SCHEMA {elsewhere}""")
    create_store(db, "t", "id int")
    assert (contents(db, "t"), contents(db, f"{elsewhere}.u")) == ([], [(1,)])


REWRITES = [
    "ALTER FOREIGN TABLE t ALTER id TYPE real",
    "ALTER TABLE t ALTER id TYPE bigint",
    "ALTER TABLE parent ALTER id TYPE real",
    "ALTER TABLE t ADD more int DEFAULT 7",
    "ALTER TABLE parent ADD more int DEFAULT 7",
    "ALTER TABLE t ADD more int DEFAULT 7, ALTER more SET DEFAULT NULL",
    "ALTER TABLE t ADD more seven",
    "ALTER TABLE t ADD more seven, ALTER more SET DEFAULT NULL",
    "ALTER TABLE t ADD more serial",
    "ALTER TABLE t ADD more int GENERATED ALWAYS AS IDENTITY",
    "ALTER TABLE t ADD more int GENERATED ALWAYS AS (id + 1) STORED",
    "ALTER FOREIGN TABLE t OPTIONS (durable 'false')",
    "SET LOCAL session_replication_role = replica; ALTER TABLE t ALTER id TYPE real",
    "DO $$ BEGIN ALTER TABLE t ALTER id TYPE real; END $$",
]


@pytest.mark.parametrize("change", REWRITES)
def test_a_change_that_needs_a_rewrite_works_only_on_an_empty_store(db, change):
    create_store(db, "t", "id int", rows="VALUES (1)")
    db.run("CREATE DOMAIN seven AS int DEFAULT 7; CREATE TABLE parent (id int)")
    if "parent" in change:
        db.run("ALTER TABLE t INHERIT parent")
    assert db.error(change).sqlstate == "0A000"
    assert contents(db, "t") == [(1,)]

    db.run("TRUNCATE t")
    db.run(change)
    db.run("INSERT INTO t (id) VALUES (2)")
    assert db.rows("SELECT id FROM t") == [(2,)]


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TYPE pair ALTER ATTRIBUTE a TYPE real",
        "ALTER TYPE nested ALTER ATTRIBUTE a TYPE real",
        "ALTER TABLE row_type ALTER a TYPE real",
    ],
)
def test_a_composite_type_cannot_change_under_stored_values(twins, change):
    twins.run("""
        CREATE TYPE pair AS (a int);
        CREATE TYPE nested AS (a int);
        CREATE TYPE nest AS (n nested[]);
        CREATE TABLE row_type (a int)""")
    twins.create("u", "p pair, n nest, r row_type", rows="""VALUES ('(2)', '("{(3)}")', '(4)')""")
    twins.fails(change, "0A000")


@pytest.mark.parametrize(
    ("change", "sqlstate"),
    [
        ("ALTER ATTRIBUTE note TYPE varchar(3)", "0A000"),
        ("ADD ATTRIBUTE more seven", "0A000"),
        ("ADD ATTRIBUTE more required", "23502"),
    ],
)
def test_a_change_of_a_typed_table_is_checked_in_its_partitions(db, change, sqlstate):
    create_store(db, "t", "id int, note text", rows="VALUES (1, 'abcdef')")
    db.run("""
        CREATE DOMAIN seven AS int DEFAULT 7;
        CREATE DOMAIN required AS int NOT NULL;
        CREATE TYPE shape AS (id int, note text);
        CREATE TABLE p OF shape PARTITION BY LIST (id);
        ALTER TABLE p ATTACH PARTITION t DEFAULT""")
    assert db.error(f"ALTER TYPE shape {change} CASCADE").sqlstate == sqlstate
    assert contents(db, "p") == [(1, "abcdef")]
    db.run(f"TRUNCATE t; ALTER TYPE shape {change} CASCADE")


def test_rows_of_the_same_transaction_forbid_a_change_of_type(db):
    create_store(db, "t", "id int")
    error = db.error("INSERT INTO t VALUES (1); ALTER TABLE t ALTER id TYPE real")
    assert error.sqlstate == "0A000"


def test_rows_newer_than_the_snapshot_forbid_a_change_of_type(db, connect):
    create_store(db, "t", "id int")
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    connect().run("INSERT INTO t VALUES (1)")
    assert db.error("ALTER TABLE t ALTER id TYPE real").sqlstate in ["0A000", "40001"]


def test_a_type_can_change_once_every_row_is_deleted(twins):
    twins.run("DELETE FROM t")
    twins.run("ALTER TABLE t ALTER id TYPE text; INSERT INTO t VALUES ('one'); TABLE t")


def test_a_composite_type_gains_and_loses_attributes(twins):
    twins.run("CREATE TYPE pair AS (a int, b text); ALTER TABLE t ADD p pair")
    twins.run("UPDATE t SET p = ROW(id, note)")
    twins.run("ALTER TYPE pair DROP ATTRIBUTE a, ADD ATTRIBUTE c real")
    twins.run("INSERT INTO t (p) VALUES ('(z,1.5)'); TABLE t")


@pytest.mark.parametrize(
    ("change", "sqlstate"),
    [
        ("ALTER TABLE t ALTER x SET NOT NULL", "23502"),
        ("ALTER TABLE parent ALTER x SET NOT NULL", "23502"),
        ("ALTER TABLE t ADD more int NOT NULL", "23502"),
        ("ALTER TABLE t ADD more required", "23502"),
        ("ALTER TABLE t ADD CHECK (id <> 2)", "23514"),
        ("ALTER TABLE parent ADD CHECK (id <> 2)", "23514"),
        ("ALTER TABLE t ADD more int CHECK (more IS NOT NULL)", "23514"),
        (
            "ALTER TABLE t ADD CONSTRAINT c CHECK (id <> 2) NOT VALID, VALIDATE CONSTRAINT c",
            "23514",
        ),
    ],
)
def test_a_new_constraint_is_checked_against_the_live_rows(twins, change, sqlstate):
    twins.run("""
        CREATE DOMAIN required AS int NOT NULL;
        CREATE TABLE parent (id int, x real);
        ALTER TABLE t INHERIT parent""")
    twins.fails(change, sqlstate)
    twins.run("DELETE FROM t" if "more" in change else "DELETE FROM t WHERE id = 2")
    twins.run(change)
    twins.fails("INSERT INTO t VALUES (2)", sqlstate)


def test_a_constraint_that_is_not_valid_binds_new_rows_only(twins):
    twins.run("ALTER TABLE t ADD CONSTRAINT c CHECK (id <> 2) NOT VALID")
    twins.run("ALTER TABLE t ADD CHECK (id > 0); UPDATE t SET x = 0 WHERE id = 1")
    twins.store.run("SELECT plcuda.gstore_compact('t')")
    twins.fails("UPDATE t SET x = 0 WHERE id = 2", "23514")
    twins.fails("ALTER TABLE t VALIDATE CONSTRAINT c", "23514")
    twins.run("DELETE FROM t WHERE id = 2; ALTER TABLE t VALIDATE CONSTRAINT c; TABLE t")


@pytest.mark.parametrize(
    ("change", "sqlstate"),
    [
        ("SET NOT NULL", "23502"),
        ("ADD CHECK (VALUE < 3)", "23514"),
        (
            "ADD CONSTRAINT c CHECK (VALUE < 3) NOT VALID; ALTER DOMAIN d VALIDATE CONSTRAINT c",
            "23514",
        ),
    ],
)
@pytest.mark.parametrize("column_type", ["d", "derived"])
def test_a_new_constraint_of_a_domain_is_checked(twins, change, sqlstate, column_type):
    twins.run("CREATE DOMAIN d AS int; CREATE DOMAIN derived AS d")
    twins.create("u", f"v {column_type}", rows="VALUES (1), (NULL), (3)")
    twins.fails(f"ALTER DOMAIN d {change}", sqlstate)
    twins.run(f"DELETE FROM u WHERE v IS DISTINCT FROM 1; ALTER DOMAIN d {change}")


@pytest.mark.parametrize(
    "attach",
    [
        "ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1, 2)",
        """CREATE TABLE three PARTITION OF p FOR VALUES IN (3);
           ALTER TABLE p ATTACH PARTITION t DEFAULT""",
        """CREATE TABLE middle (LIKE t) PARTITION BY LIST (note);
           ALTER TABLE middle ATTACH PARTITION t DEFAULT;
           ALTER TABLE p ATTACH PARTITION middle FOR VALUES IN (1, 2)""",
        """ALTER TABLE p ATTACH PARTITION t DEFAULT;
           CREATE TABLE three PARTITION OF p FOR VALUES IN (3)""",
        """ALTER TABLE p ATTACH PARTITION t DEFAULT; CREATE TABLE three (LIKE t);
           ALTER TABLE p ATTACH PARTITION three FOR VALUES IN (3)""",
    ],
    ids=["attached", "as the default", "two levels down", "sibling created", "sibling attached"],
)
def test_new_partition_bounds_are_checked(twins, attach):
    twins.run("CREATE TABLE p (LIKE t) PARTITION BY LIST (id); SET client_min_messages = error")
    twins.fails(attach, "23514")
    twins.run(f"DELETE FROM t WHERE id = 3; {attach}; TABLE p")


def test_a_store_cannot_be_temporary(db):
    assert db.error("CREATE FOREIGN TABLE pg_temp.t (id int) SERVER gstore_fdw").sqlstate == "0A000"


@pytest.mark.parametrize("options", ["", "durable 'false'"])
@pytest.mark.parametrize(
    "drop",
    [
        "DROP FOREIGN TABLE t",
        "INSERT INTO t VALUES (0); DROP FOREIGN TABLE t",
        "SET session_replication_role = replica; DROP FOREIGN TABLE t",
        "DROP TABLE p",
        "DROP SCHEMA {schema} CASCADE",
        "SET ROLE {owner}; DROP OWNED BY {owner}; RESET ROLE",
    ],
)
def test_dropping_a_store_frees_its_chunks(db, drop, options):
    before, owner = internal_rows(db), create_role(db, "owner")
    create_store(db, "t", "id int", options)
    assert internal_rows(db) == before
    db.run(f"""
        CREATE TABLE p (id int) PARTITION BY LIST (id);
        ALTER TABLE p ATTACH PARTITION t DEFAULT;
        ALTER TABLE t OWNER TO {owner};
        INSERT INTO t {series(100)}""")
    assert internal_rows(db) != before
    db.run(drop.format(schema=db.schema, owner=owner))
    assert internal_rows(db) == before


def test_dropping_a_store_frees_chunks_newer_than_the_snapshot(db, connect):
    before = internal_rows(db)
    create_store(db, "t", "id int")
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    connect().run("INSERT INTO t VALUES (1)")
    db.run("DROP FOREIGN TABLE t; COMMIT")
    assert internal_rows(db) == before


def test_a_drop_can_be_rolled_back(db):
    create_store(db, "t", "id int", rows="VALUES (1)")
    db.run("BEGIN; INSERT INTO t VALUES (2); SAVEPOINT a; DROP FOREIGN TABLE t")
    create_store(db, "t", "note text", rows="VALUES ('new')")
    assert contents(db, "t") == [("new",)]
    db.run("ROLLBACK TO a; COMMIT")
    assert contents(db, "t") == [(1,), (2,)]


def test_a_store_of_another_server_of_the_wrapper_is_a_store(db):
    db.run(f"""
        CREATE SERVER {db.schema} FOREIGN DATA WRAPPER gstore_fdw;
        CREATE FOREIGN TABLE t (id int) SERVER {db.schema};
        INSERT INTO t VALUES (1)""")
    assert db.value("SELECT gstore_fdw_nitems('t')") == 1
    assert db.error("ALTER TABLE t ALTER id TYPE real").sqlstate == "0A000"


def test_foreign_tables_of_other_wrappers_are_left_alone(db):
    db.run(f"""
        CREATE FOREIGN DATA WRAPPER {db.schema};
        CREATE SERVER {db.schema} FOREIGN DATA WRAPPER {db.schema};
        CREATE FOREIGN TABLE t (id int) SERVER {db.schema};
        ALTER TABLE t ALTER id TYPE real, ADD more int NOT NULL DEFAULT 1, ADD CHECK (id > 0)""")
    assert db.error("SELECT 't'::reggstore").sqlstate == "42809"
    db.run(f"DROP FOREIGN DATA WRAPPER {db.schema} CASCADE")


@pytest.mark.parametrize(
    "definition",
    [
        "CREATE TABLE u (n bigint DEFAULT {size}); ALTER TABLE u ADD more int",
        "CREATE TABLE u (n bigint CHECK (n < {size}))",
        "ALTER TABLE heap ALTER n SET DEFAULT {size}",
        "ALTER TABLE heap ADD CHECK (n < {size}); ALTER TABLE heap ALTER n TYPE int",
        "CREATE VIEW v AS TABLE heap; ALTER VIEW v ALTER n SET DEFAULT {size}",
        "CREATE POLICY p ON heap USING (n < {size}) WITH CHECK (n < {size})",
        "CREATE POLICY p ON heap; ALTER POLICY p ON heap WITH CHECK (n < (SELECT {size}))",
        "CREATE RULE r AS ON INSERT TO heap WHERE NEW.n > {size} DO INSTEAD NOTHING",
        "CREATE RULE r AS ON INSERT TO heap DO ALSO SELECT {size}",
        """CREATE TRIGGER g BEFORE UPDATE ON heap FOR EACH ROW WHEN (NEW.n > {size})
           EXECUTE FUNCTION suppress_redundant_updates_trigger()""",
        "CREATE DOMAIN d AS bigint DEFAULT {size}",
        "CREATE DOMAIN d AS bigint; ALTER DOMAIN d ADD CHECK (VALUE < {size})",
    ],
)
def test_an_expression_depends_on_the_store_that_it_names(db, definition):
    create_store(db, "t", "id int")
    db.run("CREATE TABLE heap (n bigint)")
    db.run(definition.format(size="gstore_fdw_nitems('t')"))
    links = "SELECT count(*) FROM pg_depend WHERE refobjid = 't'::regclass AND deptype = 'n'"
    assert db.value(links) == 1
    assert db.error("DROP FOREIGN TABLE t").sqlstate == "2BP01"
    db.run("DROP FOREIGN TABLE t CASCADE; INSERT INTO heap DEFAULT VALUES")
