# Two transactions race to write a store that has never been written. The second waits.

setup { CREATE FOREIGN TABLE t (id int) SERVER gstore_fdw; }
teardown { DROP FOREIGN TABLE t; }

session first
setup { BEGIN; }
step insert1   { INSERT INTO t VALUES (1); }
step commit1   { COMMIT; }
step rollback1 { ROLLBACK; }

session second
step snapshot2 { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step insert2   { INSERT INTO t SELECT coalesce(max(id), 0) + 10 FROM t; }
step retype2   { ALTER TABLE t ALTER id TYPE real; }
step end2      { COMMIT; }
step read      { SELECT array_agg(id ORDER BY id) FROM t; }

# Both commit: {1,11}.
permutation insert1 insert2 commit1 read

# The first rolls back: {10}.
permutation insert1 insert2 rollback1 read

# A serialisation failure, not a duplicate key: {1}.
permutation insert1 snapshot2 insert2 commit1 end2 read

# The store is no longer empty when the change of type gets its lock, so it is refused: {1}.
permutation insert1 retype2 commit1 read
