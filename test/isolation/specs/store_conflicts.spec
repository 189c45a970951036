# Above READ COMMITTED, a write that would miss another's is a serialisation failure.

setup
{
  CREATE FOREIGN TABLE a (n int) SERVER gstore_fdw;
  CREATE FOREIGN TABLE b (n int) SERVER gstore_fdw;
  INSERT INTO a VALUES (0);
  INSERT INTO b VALUES (0);
}
teardown { DROP FOREIGN TABLE a, b; }

session first
step repeatable1   { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step serializable1 { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step read_b1       { TABLE b; }
step update_a1     { UPDATE a SET n = n + 1; }
step commit1       { COMMIT; }
step rollback1     { ROLLBACK; }

session second
step repeatable2   { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step serializable2 { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step read_a2       { TABLE a; }
step update_a2     { UPDATE a SET n = n + 10; }
step delete_a2     { DELETE FROM a; }
step update_b2     { UPDATE b SET n = n + 10; }
step commit2       { COMMIT; }
step read          { SELECT a.n AS a, b.n AS b FROM a, b; }

# The second waits and fails: a = 1.
permutation repeatable1 repeatable2 update_a1 update_a2 commit1 commit2 read
permutation serializable1 serializable2 update_a1 update_a2 commit1 commit2 read

# The first has committed since the snapshot, so the second fails without waiting: a = 1.
permutation repeatable1 repeatable2 read_a2 update_a1 commit1 delete_a2 commit2 read

# The first rolls back, so the second goes on: a = 10.
permutation repeatable1 repeatable2 update_a1 update_a2 rollback1 commit2 read

# Write skew passes at REPEATABLE READ: a = 1, b = 10.
permutation repeatable1 repeatable2 read_b1 read_a2 update_a1 update_b2 commit1 commit2 read

# It fails at SERIALIZABLE: a = 1, b = 0.
permutation serializable1 serializable2 read_b1 read_a2 update_a1 update_b2 commit1 commit2 read

# Writers of different stores that read nothing of each other's both commit: a = 1, b = 10.
permutation serializable1 serializable2 update_a1 update_b2 commit1 commit2 read
