"""The device sees only what the query may see."""

import pytest
from pushed_queries import define_row, pushed
from stores import create_role, series


@pytest.fixture
def guest(pushing):
    """Rows with an odd id are secret, and `peek` raises an error that would give one away."""
    pushing.create("t", "id int, secret int, tag text", rows=series(100, "i, i % 2, i % 2"))
    define_row(
        pushing.store,
        "peek(id int) RETURNS bool IMMUTABLE STRICT COST 0.001",
        'if (id % 2 == 1) plcuda::error("saw %d", id);\nreturn true;',
    )
    return create_role(pushing.store, "guest")


def test_privileges_on_columns_and_functions(pushing, guest):
    db = pushing.store
    db.run(f"GRANT SELECT (id) ON t TO {guest}; REVOKE EXECUTE ON FUNCTION peek FROM PUBLIC")
    db.run(f"SET ROLE {guest}")
    pushing.agree("SELECT sum(id) FROM t")
    for query in [
        "SELECT sum(secret) FROM t",
        "SELECT id FROM t WHERE secret = 1",
        "SELECT count(*) FROM t WHERE peek(id * 2)",
        "SELECT peek(id * 2) FROM t",
    ]:
        assert db.error(query).sqlstate == "42501", query


def test_a_security_barrier_holds(pushing, guest):
    pushing.run(
        f"""
        CREATE VIEW on_device WITH (security_barrier) AS SELECT id FROM t WHERE secret = 0;
        CREATE VIEW in_postgres WITH (security_barrier) AS
          SELECT id FROM t WHERE secret::text = '0';
        GRANT SELECT ON on_device, in_postgres TO {guest};
        SET ROLE {guest}
        """
    )
    for view in ["on_device", "in_postgres"]:
        pushing.agree(f"SELECT count(*) FROM {view} WHERE peek(id) AND id > 10")
    assert pushing.store.error("SELECT count(*) FROM t").sqlstate == "42501"


def test_a_hidden_row_does_not_set_off_a_subquery(pushing, guest):
    pushing.run(
        "CREATE VIEW v WITH (security_barrier) AS SELECT id FROM t WHERE tag <> '1';"
        f"GRANT SELECT ON v TO {guest}; SET ROLE {guest}"
    )
    query = "SELECT id FROM v WHERE id BETWEEN {0} AND {0} AND id > (SELECT generate_series(1, 2))"
    pushing.run(query.format(11))
    pushing.fail_alike(query.format(10))


@pytest.mark.parametrize("policy", ["secret = 0", "secret::text = '0'"])
def test_the_policy_of_a_parent_holds(pushing, guest, policy):
    pushing.run(
        f"""
        CREATE TABLE parent (id int, secret int);
        ALTER TABLE t INHERIT parent;
        ALTER TABLE parent ENABLE ROW LEVEL SECURITY;
        CREATE POLICY open ON parent USING ({policy});
        GRANT SELECT ON parent TO {guest};
        SET ROLE {guest}
        """
    )
    query = "SELECT peek(id) FROM parent WHERE peek(id) AND id > 10"
    pushing.agree(query)
    assert ("peek" in str(pushed(pushing.store, query))) == (policy == "secret = 0")


def test_each_snapshot_sees_its_own_rows(pushing, connect):
    db, writer, query = pushing.store, connect(), "SELECT sum(id) FROM t"
    pushing.create("t", "id int", rows=series(100))
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    writer.run("DELETE FROM t WHERE id > 10")
    assert db.value(query) == 5050
    pushing.require_device(query)
    db.run("COMMIT")
    assert db.value(query) == 55

    db.run("BEGIN; INSERT INTO t VALUES (100); SAVEPOINT s; INSERT INTO t VALUES (1000)")
    assert db.value(query) == 1155
    db.run("ROLLBACK TO s")
    assert db.value(query) == 155
    assert db.value(f"WITH added AS (INSERT INTO t VALUES (1) RETURNING id) {query}") == 155
    db.run("ROLLBACK")
    assert db.value(query) == 55
