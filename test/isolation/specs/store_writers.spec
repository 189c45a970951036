# At READ COMMITTED the writers of a store queue, and each then works on the latest rows.
# The step of the second session waits in every permutation but the last three.

setup
{
  CREATE FOREIGN TABLE t (id int, n int) SERVER gstore_fdw;
  CREATE FOREIGN TABLE other (id int) SERVER gstore_fdw;
  INSERT INTO t VALUES (1, 0), (2, 0);
}
teardown { DROP FOREIGN TABLE t, other; }

session first
setup { BEGIN; }
step insert1   { INSERT INTO t SELECT max(id) + 1, 0 FROM t; }
step update1   { UPDATE t SET n = n + 1; }
step delete1   { DELETE FROM t WHERE id = 1; }
step compact1  { DO $$ BEGIN PERFORM plcuda.gstore_compact('t'); END $$; }
step merge1    { SELECT plcuda.gstore_merge('t', ARRAY['id'], 'SELECT 3 AS id, 1 AS n'); }
step lock1     { SELECT * FROM t WHERE id = 1 FOR UPDATE; }
step save1     { SAVEPOINT s; }
step undo1     { ROLLBACK TO s; }
step prepare1  { PREPARE TRANSACTION 'first'; }
step finish1   { COMMIT PREPARED 'first'; }
step commit1   { COMMIT; }
step rollback1 { ROLLBACK; }

session second
step insert2  { INSERT INTO t SELECT max(id) + 1, 0 FROM t; }
step update2  { UPDATE t SET n = n + 10; }
step timeout2 { SET LOCAL lock_timeout = '10ms'; UPDATE t SET n = n + 10; }
step delete2  { DELETE FROM t WHERE n = 1; }
step merge2   { SELECT plcuda.gstore_merge('t', ARRAY['id'], 'SELECT 3 AS id, 2 AS n'); }
step lock2    { SELECT * FROM t WHERE id = 1 FOR UPDATE; }
step nowait2  { SELECT * FROM t WHERE id = 1 FOR UPDATE NOWAIT; }
step other2   { INSERT INTO other SELECT id FROM t; }
step read     { SELECT array_agg(t ORDER BY id) FROM t; }

# No key is used twice: (1,0) (2,0) (3,0) (4,0).
permutation insert1 insert2 commit1 read

# No update is lost, and the new row is updated too: (1,11) (2,11) (3,10).
permutation update1 insert1 update2 commit1 read

# The condition sees the new values: (3,0).
permutation update1 insert1 delete2 commit1 read

# Rows move while the second writer waits: (2,10).
permutation delete1 update2 compact1 commit1 read

# Two merges of one new key make one row: (1,0) (2,0) (3,2).
permutation merge1 merge2 commit1 read

# A rollback releases the waiter: (1,10) (2,10).
permutation update1 update2 rollback1 read

# So does a rollback to a savepoint from before the first write: (1,10) (2,10).
permutation save1 update1 update2 undo1 commit1 read

# FOR UPDATE holds the queue: (1,11) (2,11).
permutation lock1 update2 update1 commit1 read

# FOR UPDATE joins the queue, and returns (1,1).
permutation update1 lock2 commit1

# A prepared transaction holds the queue. The tester cannot see a wait for one, hence the timeout:
# (1,0) (2,0), then (1,11) (2,11).
permutation update1 prepare1 read timeout2 finish1 update2 read

# NOWAIT fails at once, and returns (1,1) after the commit.
permutation update1 nowait2 commit1 nowait2

# Each store has a queue of its own.
permutation update1 other2 commit1
