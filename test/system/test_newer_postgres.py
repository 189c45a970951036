"""Stores with what PostgreSQL has gained since version 15."""

import pytest
from stores import Twins, contents, create_store, series

from tools.postgres import Postgres


def since(version):
    return pytest.mark.skipif(Postgres().version < version, reason=f"needs PostgreSQL {version}")


@pytest.fixture
def twins(connect):
    return Twins(connect)


@since(16)
def test_a_name_that_is_no_store_is_a_soft_error(db):
    create_store(db, "t", "a int")
    db.run("CREATE TABLE heap (a int)")
    refusal = "SELECT sql_error_code, message FROM pg_input_error_info(%s, 'reggstore')"
    for name, expected in {
        "t": (None, None),
        "heap": ("42809", '"heap" is not a gstore_fdw table'),
        "absent": ("42P01", 'relation "absent" does not exist'),
        "7": ("42P01", "gstore_fdw table with OID 7 does not exist"),
    }.items():
        assert db.rows(refusal, name) == [expected]


@since(17)
def test_a_generation_expression_changes_only_while_there_are_no_rows(db):
    create_store(db, "t", "a int, b int GENERATED ALWAYS AS (a + 1) STORED", rows="VALUES (1)")
    change = "ALTER FOREIGN TABLE t ALTER b SET EXPRESSION AS (a * 10)"
    assert "cannot change the expression of a column" in str(db.error(change))
    assert contents(db, "t") == [(1, 2)]
    db.run(f"TRUNCATE t; {change}; INSERT INTO t VALUES (2)")
    assert contents(db, "t") == [(2, 20)]


@since(17)
def test_copy_skips_bad_rows(db):
    create_store(db, "t", "a int")
    with db.connection.cursor().copy("COPY t FROM STDIN (ON_ERROR ignore)") as copy:
        copy.write("1\nx\n3\n")
    assert contents(db, "t") == [(1,), (3,)]


@since(17)
def test_a_named_not_null_of_a_domain_is_checked(twins):
    twins.run("CREATE DOMAIN number AS int")
    twins.create("t", "a number", rows="VALUES (1), (NULL)")
    twins.fails("ALTER DOMAIN number ADD CONSTRAINT known NOT NULL", "23502")


@since(18)
def test_a_virtual_column_is_refused(db):
    virtual = "b int GENERATED ALWAYS AS (a + 1)"
    create_store(db, "t", "a int")
    db.run(f"CREATE TABLE parent (a int, {virtual}) PARTITION BY LIST (a)")
    for statement in [
        f"CREATE FOREIGN TABLE u (a int, {virtual}) SERVER gstore_fdw",
        f"ALTER FOREIGN TABLE t ADD {virtual}",
        "CREATE FOREIGN TABLE u PARTITION OF parent DEFAULT SERVER gstore_fdw",
    ]:
        assert 'column "b" of a gstore_fdw table cannot be virtual' in str(db.error(statement))


@since(18)
def test_not_null_as_a_constraint_is_checked(twins):
    twins.create("t", "a int, b int", rows="VALUES (1, NULL), (2, 2)")
    twins.run("ALTER TABLE t ADD CONSTRAINT has_a NOT NULL a")
    twins.fails("ALTER TABLE t ADD CONSTRAINT has_b NOT NULL b", "23502")
    twins.run("ALTER TABLE t ADD CONSTRAINT has_b NOT NULL b NOT VALID")
    twins.fails("INSERT INTO t VALUES (3, NULL)", "23502")
    twins.fails("ALTER TABLE t VALIDATE CONSTRAINT has_b", "23502")
    twins.fails("ALTER TABLE t ALTER b SET NOT NULL", "23502")
    twins.run("DELETE FROM t WHERE b IS NULL; ALTER TABLE t VALIDATE CONSTRAINT has_b")


@since(18)
def test_a_check_that_is_not_enforced_is_not(twins):
    twins.create("t", "a int", rows="VALUES (-1)")
    twins.run("ALTER TABLE t ADD CHECK (a > 0) NOT ENFORCED; INSERT INTO t VALUES (-2); TABLE t")


@since(18)
def test_returning_gives_old_and_new_values(twins):
    twins.create("t", "id int, v real[]", rows=series(3, "i, ARRAY[i]"))
    twins.run("UPDATE t SET v = '{0}' WHERE id = 1 RETURNING old.v, new.v")
    twins.run("CREATE VIEW w AS SELECT id, v[1] AS first, v FROM t")
    twins.run("UPDATE w SET v = '{7}' WHERE id = 2 RETURNING old.first, new.first")
    twins.run("DELETE FROM t WHERE id = 3 RETURNING old.v, new.v")
    twins.run("INSERT INTO t VALUES (4, '{4}') RETURNING old.v, new.v")


@since(18)
def test_a_store_can_be_made_like_a_table(db):
    db.run("CREATE TABLE model (a int NOT NULL DEFAULT 5)")
    create_store(db, "t", "LIKE model INCLUDING DEFAULTS", rows="DEFAULT VALUES")
    assert contents(db, "t") == [(5,)]
    assert db.error("INSERT INTO t VALUES (NULL)").sqlstate == "23502"
