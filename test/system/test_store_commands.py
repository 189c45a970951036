"""What each command of a transaction sees of a store: just what it would see of a heap table."""

import pytest
from stores import CHUNK_ROWS, FORCE_PARALLEL, Twins, create_store, series
from support import in_background

from tools.processes import wait_until

WRITES = [
    "INSERT INTO t VALUES (6, 60), (7, 70), (8, 80)",
    "UPDATE t SET x = x + 1 WHERE id <= 3",
    "DELETE FROM t WHERE id <= 3",
]
# Each row that one of WRITES touches changes these by as much, so the order does not matter.
SEEN = "(SELECT (count(*), sum(x % 10))::text FROM t)"
each_write = pytest.mark.parametrize("write", WRITES, ids=lambda write: write.split()[0])


@pytest.fixture
def twins(connect):
    twins = Twins(connect)
    twins.create("t", "id int NOT NULL, x int", rows=series(5, "i, 10 * i"))
    return twins


def add_trigger(twins, event, body, level="ROW", condition="pg_trigger_depth() = 0"):
    twins.run(f"""
        CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN {body}; RETURN coalesce(NEW, OLD); END $$;
        CREATE TRIGGER fire {event} ON t FOR EACH {level} WHEN ({condition})
        EXECUTE FUNCTION fire()""")


@pytest.mark.parametrize("write", [*WRITES, "TRUNCATE t"])
def test_savepoints_keep_or_undo_a_write(twins, write):
    twins.run(f"""
        BEGIN; INSERT INTO t VALUES (0, 0);
        SAVEPOINT a; {write}; TABLE t;
        SAVEPOINT b; UPDATE t SET x = -x; RELEASE b; TABLE t;
        ROLLBACK TO a; TABLE t;
        {write}; SAVEPOINT c; DELETE FROM t; ROLLBACK TO c; TABLE t;
        COMMIT""")
    twins.run("TABLE t")


def test_the_first_write_can_be_rolled_back_and_made_again(twins):
    twins.create("u", "id int")
    twins.run("""
        BEGIN; SAVEPOINT a; INSERT INTO u VALUES (1); ROLLBACK TO a; TABLE u;
        INSERT INTO u VALUES (2); COMMIT""")
    twins.run("TABLE u")


@pytest.mark.parametrize("count", [3, CHUNK_ROWS + 3])
def test_a_statement_that_fails_midway_leaves_no_rows_for_the_next(twins, count):
    twins.run("BEGIN; INSERT INTO t VALUES (6); SAVEPOINT a")
    twins.fails(f"INSERT INTO t {series(count, f'i, 1 / ({count} - i)')}", "22012")
    twins.run("ROLLBACK TO a; INSERT INTO t VALUES (7); COMMIT; TABLE t")


def test_nobody_else_sees_a_write_before_its_commit(twins, connect):
    other, seen = connect(), "SELECT count(*), gstore_fdw_nitems('t') FROM t"
    twins.store.run("BEGIN; INSERT INTO t VALUES (6), (7); DELETE FROM t WHERE id = 1")
    assert (twins.store.rows(seen), other.rows(seen)) == ([(6, 6)], [(5, 5)])
    twins.store.run("COMMIT")
    assert other.rows(seen) == [(6, 6)]


@each_write
def test_a_cursor_keeps_the_rows_it_began_with(twins, write):
    twins.run(f"""
        BEGIN; INSERT INTO t VALUES (0, 0);
        DECLARE unread CURSOR FOR TABLE t; DECLARE begun CURSOR FOR TABLE t; MOVE 1 IN begun;
        DECLARE held CURSOR WITH HOLD FOR TABLE t;
        {write}; DECLARE later CURSOR FOR TABLE t; {write}""")
    twins.run("FETCH ALL unread; MOVE ALL IN begun; FETCH ALL later; COMMIT")
    twins.run("DELETE FROM t; FETCH ALL held")


def test_a_cursor_outlives_a_savepoint_in_which_it_was_read(twins):
    twins.run(f"INSERT INTO t {series(CHUNK_ROWS)}")
    twins.run("""
        BEGIN; DECLARE c CURSOR FOR TABLE t;
        SAVEPOINT a; DELETE FROM t WHERE id < 9; MOVE 2 IN c; ROLLBACK TO a; MOVE ALL IN c; END""")


def test_a_scroll_cursor_goes_backward(twins):
    twins.run("""
        BEGIN; DECLARE c SCROLL CURSOR FOR SELECT 1 FROM t;
        FETCH ALL c; DELETE FROM t; FETCH BACKWARD 3 c; MOVE ABSOLUTE 0 c; FETCH ALL c; END""")


def test_a_loop_writes_the_store_that_it_reads(twins):
    twins.run("""
        DO $$ DECLARE r t; BEGIN
          FOR r IN SELECT t.* FROM t, generate_series(1, 30) LOOP
            UPDATE t SET x = x + 1 WHERE id = r.id;
            INSERT INTO t VALUES (-r.id, r.x);
          END LOOP;
        END $$;
        TABLE t""")


def test_a_procedure_commits_and_rolls_back_as_it_goes(twins):
    twins.run("""
        DO $$ DECLARE r t; BEGIN
          FOR r IN TABLE t LOOP
            INSERT INTO t VALUES (-r.id);
            IF r.id % 2 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
          END LOOP;
        END $$""")
    twins.run("TABLE t")


@each_write
@pytest.mark.parametrize("volatility", ["STABLE", "VOLATILE"])
def test_only_a_volatile_function_sees_its_statement_at_work(twins, write, volatility):
    twins.run(f"""
        CREATE FUNCTION seen() RETURNS text {volatility} LANGUAGE plpgsql
        AS $$ BEGIN RETURN {SEEN}; END $$;
        {write} RETURNING seen(), {SEEN}""")


@each_write
@pytest.mark.parametrize("level", ["ROW", "STATEMENT"])
@pytest.mark.parametrize("when", ["BEFORE", "AFTER"])
@pytest.mark.parametrize(
    "action",
    [
        "NULL",
        "INSERT INTO t VALUES (100, 1)",
        "UPDATE t SET x = x + 1 WHERE id = 5; DELETE FROM t WHERE id = 4",
        f"""BEGIN INSERT INTO t VALUES (100, 1); DELETE FROM t WHERE id > 3;
                  RAISE NOTICE 'inside %', {SEEN}; RAISE division_by_zero;
            EXCEPTION WHEN division_by_zero THEN END""",
        f"BEGIN PERFORM {SEEN}; RAISE division_by_zero; EXCEPTION WHEN division_by_zero THEN END",
        "BEGIN INSERT INTO t VALUES (100, 1); EXCEPTION WHEN division_by_zero THEN END",
    ],
    ids=["reads", "inserts", "changes", "writes and fails", "reads and fails", "writes in a block"],
)
def test_a_trigger_sees_and_writes_its_own_store(twins, write, when, level, action):
    event = f"{when} INSERT OR UPDATE OR DELETE"
    add_trigger(twins, event, f"{action}; RAISE NOTICE '%', {SEEN}", level)
    twins.run(write)
    assert twins.store.notices
    twins.run("TABLE t")


@each_write
@pytest.mark.parametrize("when", ["BEFORE", "AFTER"])
def test_a_row_trigger_gets_the_old_and_the_new_row(twins, write, when):
    add_trigger(twins, f"{when} INSERT OR UPDATE OR DELETE", "RAISE NOTICE '% %', OLD, NEW")
    twins.run(write)
    assert len(twins.store.notices) == 3


@each_write
def test_a_before_trigger_changes_or_skips_a_row(twins, write):
    body = """IF coalesce(NEW.id, OLD.id) % 2 = 0 THEN RETURN NULL; END IF;
              IF TG_OP <> 'DELETE' THEN NEW.id := -NEW.id; END IF"""
    add_trigger(twins, "BEFORE INSERT OR UPDATE OR DELETE", body)
    twins.run(f"{write} RETURNING *; TABLE t")


@pytest.mark.parametrize("write", WRITES[:2])
def test_constraints_apply_to_the_row_that_a_trigger_returns(twins, write):
    add_trigger(twins, "BEFORE INSERT OR UPDATE", "NEW.id := NULL")
    twins.fails(write, "23502")


@pytest.mark.parametrize("when", ["BEFORE", "AFTER"])
def test_a_trigger_changes_rows_that_its_statement_has_just_inserted(twins, when):
    add_trigger(twins, f"{when} INSERT", "UPDATE t SET x = x + 1 WHERE id > 5")
    twins.run(f"{WRITES[0]}; TABLE t")


@pytest.mark.parametrize("when", ["BEFORE", "AFTER"])
def test_a_trigger_sees_the_rows_of_a_copy(twins, when):
    add_trigger(twins, f"{when} INSERT", f"INSERT INTO log VALUES ({SEEN})")
    twins.run("CREATE TABLE log (seen text)")
    for db in [twins.heap, twins.store]:
        with db.connection.cursor().copy("COPY t FROM STDIN") as copy:
            copy.write("6\t60\n7\t70\n")
    twins.run("TABLE log")


def test_a_deferred_trigger_writes_a_store_at_commit(twins):
    twins.run("""
        CREATE TABLE orders (id int);
        CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN INSERT INTO t SELECT NEW.id, count(*) FROM t; RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER fire AFTER INSERT ON orders INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION fire()""")
    twins.run("BEGIN; DELETE FROM t WHERE id = 1; INSERT INTO orders VALUES (8), (9); COMMIT")
    twins.run("TABLE t")


@pytest.mark.parametrize("write", WRITES[1:])
@pytest.mark.parametrize("change", ["UPDATE t SET x = 0", "DELETE FROM t"])
@pytest.mark.parametrize("rows", ["id = OLD.id", "id <= 3 AND id <> OLD.id"])
def test_a_row_that_a_trigger_changed_first_is_an_error(twins, write, change, rows):
    add_trigger(twins, "BEFORE UPDATE OR DELETE", f"{change} WHERE {rows}")
    twins.fails(write, "27000")
    twins.run("TABLE t")


def test_a_trigger_cannot_truncate_the_store_under_its_statement(twins):
    add_trigger(twins, "BEFORE INSERT", "TRUNCATE t")
    twins.fails(WRITES[0], "55006")


@pytest.mark.parametrize(
    "statement",
    [
        "WITH a AS (INSERT INTO t VALUES (6) RETURNING *) TABLE t",
        "WITH a AS (INSERT INTO t VALUES (6) RETURNING *) TABLE a UNION ALL TABLE t",
        "WITH a AS (INSERT INTO t VALUES (6)), b AS (INSERT INTO t VALUES (7)) DELETE FROM t",
        "WITH a AS (DELETE FROM t WHERE id < 3 RETURNING *) INSERT INTO t SELECT -id, x FROM a",
        "WITH a AS (UPDATE t SET x = 1 WHERE id < 3) UPDATE t SET x = 2 WHERE id > 3",
        "WITH a AS (UPDATE t SET x = 1 WHERE id < 4 RETURNING *) UPDATE t SET x = 2 WHERE id > 2",
        "WITH a AS (DELETE FROM t WHERE id < 4) UPDATE t SET x = 2 WHERE id > 2 RETURNING *",
        "WITH a AS (UPDATE t SET x = 1 RETURNING id) DELETE FROM t WHERE id IN (TABLE a)",
        "WITH a AS (DELETE FROM t RETURNING 1) SELECT (TABLE a LIMIT 1), count(*) FROM t",
        "UPDATE t SET x = x + 1 FROM generate_series(1, 3) WHERE id < 3 RETURNING t.*",
        "DELETE FROM t USING generate_series(1, 3) WHERE id < 3 RETURNING t.*",
    ],
)
def test_one_statement_changes_a_row_at_most_once(twins, statement):
    twins.run(statement)
    twins.run("TABLE t")


def test_an_after_trigger_fires_once_for_a_row_matched_twice(twins):
    add_trigger(twins, "AFTER UPDATE", "RAISE NOTICE '%', NEW")
    twins.run("UPDATE t SET x = x + 1 FROM generate_series(1, 3)")
    assert len(twins.store.notices) == 5


@each_write
@pytest.mark.parametrize(
    "query",
    [f"SELECT {SEEN}", "SELECT seen() FROM one", "SELECT i::text FROM one"],
    ids=["in the leader", "in a worker", "elsewhere"],
)
def test_a_parallel_query_runs_in_the_middle_of_a_write(twins, write, query):
    twins.run(f"""
        CREATE TABLE one AS SELECT 1 AS i;
        CREATE FUNCTION seen() RETURNS text STABLE PARALLEL SAFE LANGUAGE plpgsql
        AS $$ BEGIN RETURN {SEEN}; END $$;
        CREATE FUNCTION in_parallel() RETURNS SETOF text LANGUAGE plpgsql
        AS $$ BEGIN RETURN QUERY {query}; END $$;
        {FORCE_PARALLEL}""")
    twins.run(f"{write} RETURNING (SELECT s FROM in_parallel() AS s WHERE id = id); TABLE t")


def test_a_statement_finds_its_rows_after_its_parameter_has_compacted_them(db):
    create_store(db, "t", "id int", rows="SELECT generate_series(1, 6)")
    db.run("DELETE FROM t WHERE id = 1")
    db.run("PREPARE remove(bigint) AS DELETE FROM t WHERE id = 5 AND $1 >= 0")
    db.run("EXECUTE remove(plcuda.gstore_compact('t'))")
    assert db.value("SELECT array_agg(id) FROM t") == [2, 3, 4, 6]


def test_a_rule_that_has_queued_sees_its_own_deletion(db, connect):
    create_store(db, "t", "id int", rows="SELECT generate_series(1, 6)")
    db.run("""CREATE TABLE command (id int); CREATE TABLE audit (ids int[]);
              CREATE RULE remove AS ON INSERT TO command DO INSTEAD
                (DELETE FROM t WHERE id = NEW.id; INSERT INTO audit SELECT array_agg(id) FROM t)""")
    queued = connect()
    db.run("BEGIN; DELETE FROM t WHERE id = 1; SELECT plcuda.gstore_compact('t')")
    done = in_background(lambda: queued.run("INSERT INTO command VALUES (5)"))
    wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", queued.pid))
    db.run("COMMIT")
    done.result(30)
    assert db.value("TABLE audit") == [2, 3, 4, 6]


def test_a_triggers_cursor_outlives_the_block_of_its_first_fetch(db):
    create_store(db, "t", "id int", rows="VALUES (1)")
    db.run("""
        CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS $$
        DECLARE ids CURSOR FOR TABLE t; id int;
        BEGIN
          OPEN ids;
          BEGIN FETCH ids INTO id; RAISE division_by_zero;
          EXCEPTION WHEN division_by_zero THEN END;
          FETCH ids INTO id; CLOSE ids;
          RAISE NOTICE '%', id; RETURN NEW;
        END $$;
        CREATE TRIGGER look BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION look();
        INSERT INTO t VALUES (2), (3)""")
    assert db.notices == ["<NULL>", "2"]
