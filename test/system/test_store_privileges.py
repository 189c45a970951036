"""Privileges hold on every route to the rows of a store."""

import pytest
from stores import INTERNAL_TABLES, contents, create_role, create_store, empty_database

DENIED = "42501"
MERGE = "SELECT plcuda.gstore_merge('t', '{id}', 'SELECT 1 AS id, ''merged'' AS secret')"


def session_of(connect, role):
    session = connect()
    session.run(f"SET SESSION AUTHORIZATION {role}")
    session.role = role
    return session


@pytest.fixture
def owner(db, connect):
    """No superuser, and the owner of the store t."""
    role = create_role(db, "owner")
    db.run(f"GRANT USAGE ON FOREIGN SERVER gstore_fdw TO {role}")
    session = session_of(connect, role)
    session.run("CREATE TABLE source AS SELECT 1 AS id, text 'hidden' AS secret")
    session.run("SELECT plcuda.gstore_create('t', 'TABLE source')")
    return session


@pytest.fixture
def guest(db, connect):
    return session_of(connect, create_role(db, "guest"))


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE FOREIGN TABLE u (id int) SERVER gstore_fdw",
        "SELECT plcuda.gstore_create('u', 'SELECT 1 AS id')",
    ],
)
def test_creating_a_store_needs_usage_on_the_server(db, guest, statement):
    assert guest.error(statement).sqlstate == DENIED
    db.run(f"GRANT USAGE ON FOREIGN SERVER gstore_fdw TO {guest.role}")
    guest.run(statement)
    assert (
        db.value("SELECT relowner::regrole FROM pg_class WHERE oid = 'u'::regclass") == guest.role
    )


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT plcuda.gstore_create('u', 'TABLE closed')",
        "SELECT plcuda.gstore_create('plcuda.u', 'SELECT 1 AS id')",
        "SELECT plcuda.gstore_merge('t', '{id}', 'TABLE closed')",
    ],
)
def test_create_and_merge_have_only_the_rights_of_the_caller(db, owner, statement):
    db.run("CREATE TABLE closed AS SELECT 1 AS id")
    assert owner.error(statement).sqlstate == DENIED


@pytest.mark.parametrize(
    ("statement", "too_little", "enough"),
    [
        ("SELECT id FROM t", "SELECT (secret)", "SELECT (id)"),
        ("SELECT t FROM t", "SELECT (id)", "SELECT"),
        ("INSERT INTO t VALUES (2)", "SELECT", "INSERT (id)"),
        ("UPDATE t SET id = 2", "UPDATE (secret)", "UPDATE (id)"),
        ("DELETE FROM t", "UPDATE", "DELETE"),
        ("DELETE FROM t RETURNING secret", "DELETE", "DELETE, SELECT (secret)"),
        ("TRUNCATE t", "DELETE", "TRUNCATE"),
        ("SELECT gstore_fdw_nitems('t')", "INSERT", "SELECT (id)"),
        ("SELECT gstore_fdw_rawsize('t')", "INSERT", "SELECT (id)"),
        (MERGE, "SELECT, INSERT", "SELECT, INSERT, UPDATE"),
        (MERGE, "SELECT, UPDATE", "SELECT, INSERT, UPDATE"),
    ],
)
def test_a_statement_needs_just_its_own_privileges(owner, guest, statement, too_little, enough):
    owner.run(f"GRANT {too_little} ON t TO {guest.role}")
    assert guest.error(statement).sqlstate == DENIED
    owner.run(f"REVOKE ALL ON t FROM {guest.role}; GRANT {enough} ON t TO {guest.role}")
    guest.run(statement)
    owner.run(f"REVOKE ALL ON t FROM {guest.role}")
    assert guest.error(statement).sqlstate == DENIED


def test_a_violation_does_not_show_columns_that_the_user_cannot_read(owner, guest):
    owner.run(f"ALTER TABLE t ADD CHECK (id > 0); GRANT UPDATE (id) ON t TO {guest.role}")
    error = guest.error("UPDATE t SET id = 0")
    assert error.sqlstate == "23514"
    assert "hidden" not in str(error)


def test_a_view_lends_its_owners_rights(owner, guest):
    owner.run(f"CREATE VIEW v AS SELECT id FROM t; GRANT ALL ON v TO {guest.role}")
    guest.run("UPDATE v SET id = 2")
    assert contents(guest, "v") == [(2,)]


@pytest.mark.parametrize("function", ["prewarm", "evict", "compact", "refresh"])
def test_maintenance_needs_ownership(owner, guest, function):
    owner.run(f"GRANT ALL ON t, source TO {guest.role}")
    assert guest.error(f"SELECT plcuda.gstore_{function}('t')").sqlstate == DENIED


def test_a_member_of_the_owning_role_may_maintain_a_store(db, owner, guest):
    db.run(f"GRANT {owner.role} TO {guest.role}")
    assert guest.value("SELECT plcuda.gstore_compact('t')") == 0
    assert guest.value("SELECT plcuda.gstore_refresh('t')") == 1


def test_refresh_runs_as_the_owner_whoever_calls_it(db, owner):
    owner.run("SELECT plcuda.gstore_create('who', 'SELECT current_user::text AS name')")
    db.run("DELETE FROM who; SELECT plcuda.gstore_refresh('who')")
    assert db.rows("SELECT name, current_user FROM who") == [(owner.role, "postgres")]

    db.run("ALTER TABLE source OWNER TO postgres")
    assert db.error("SELECT plcuda.gstore_refresh('t')").sqlstate == DENIED
    assert db.value("SELECT current_user") == "postgres"


def refresh_by_calling(owner, body):
    owner.run("""
        CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1';
        SELECT plcuda.gstore_create('u', 'SELECT f()')""")
    owner.run(f"""
        CREATE OR REPLACE FUNCTION f() RETURNS int LANGUAGE plpgsql
        AS $$ BEGIN {body}; RETURN 1; END $$""")


@pytest.mark.parametrize("body", ["RESET ROLE", "CREATE TEMP TABLE left_behind ()"])
def test_refresh_is_a_security_restricted_operation(db, owner, body):
    refresh_by_calling(owner, body)
    assert db.error("SELECT plcuda.gstore_refresh('u')").sqlstate == DENIED


def test_refresh_leaves_the_callers_settings_alone(db, owner):
    refresh_by_calling(owner, "SET work_mem = '77MB'")
    settings = "SELECT current_setting('work_mem'), current_setting('search_path')"
    before = db.rows(settings)
    db.run("BEGIN; SELECT plcuda.gstore_refresh('u')")
    assert db.rows(settings) == before


def test_the_view_lists_only_stores_that_the_user_owns_or_may_read(owner, guest):
    listed = "SELECT store::text, rows FROM plcuda.stores"
    assert guest.rows(listed) == []
    owner.run(f"GRANT SELECT ON t TO {guest.role}; REVOKE ALL ON t FROM {owner.role}")
    assert guest.rows(listed) == owner.rows(listed) == [("t", 1)]


@pytest.mark.parametrize("table", INTERNAL_TABLES)
def test_internal_tables_are_closed_even_to_those_who_may_write_all_data(db, guest, table):
    create_store(db, "logged", "id int", rows="VALUES (1)")
    create_store(db, "unlogged", "id int", "durable 'false'", "VALUES (1)")
    assert guest.error(f"TABLE {table}").sqlstate == DENIED
    db.run(f"GRANT pg_read_all_data, pg_write_all_data TO {guest.role}")
    for write in [
        "INSERT INTO {0} (store) SELECT store FROM {0}",
        "UPDATE {0} SET store = store",
        "DELETE FROM {0}",
    ]:
        assert guest.error(f"BEGIN; {write.format(table)}").sqlstate == DENIED
        guest.run("ROLLBACK")


def test_default_privileges_do_not_reach_the_internal_tables(cluster, guest):
    with empty_database(cluster) as db:
        db.run(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, {guest.role}")
        db.run("CREATE EXTENSION plcuda")
        held = "SELECT has_table_privilege(%s, %s, 'SELECT, INSERT, DELETE, TRUNCATE, TRIGGER')"
        assert [table for table in INTERNAL_TABLES if db.value(held, guest.role, table)] == []
