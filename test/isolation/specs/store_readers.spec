# Readers never wait for a writer, and a snapshot keeps its rows whatever is committed later.
# No step waits.

setup
{
  CREATE TABLE source AS SELECT i AS id FROM generate_series(1, 3) AS i;
  DO $$ BEGIN PERFORM plcuda.gstore_create('t', 'TABLE source'); END $$;
  INSERT INTO source VALUES (10);
}
teardown { DROP FOREIGN TABLE t; DROP TABLE source; }

session writer
step begin   { BEGIN; }
step insert  { INSERT INTO t VALUES (4); }
step update  { UPDATE t SET id = -id WHERE id = 1; }
step delete  { DELETE FROM t WHERE id = 2; }
step refresh { SELECT plcuda.gstore_refresh('t'); }
step compact { DO $$ BEGIN PERFORM plcuda.gstore_compact('t'); END $$; }
step commit  { COMMIT; }
step vacuum  { VACUUM plcuda.gstore_versions, plcuda.gstore_chunks, plcuda.gstore_pages; }

session reader
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS taken; }
step declare  { BEGIN; DECLARE c CURSOR FOR SELECT id FROM t ORDER BY id; }
step fetch    { FETCH ALL c; }
step read     { SELECT array_agg(id ORDER BY id), gstore_fdw_nitems('t') FROM t; }
step end      { COMMIT; }

# Uncommitted writes: {1,2,3}, then {-1,3,4}.
permutation begin insert update delete compact read commit read

# An uncommitted refresh: {1,2,3}, then {1,2,3,10}.
permutation begin refresh read commit read

# A snapshot from before a compaction: {1,2,3}, then {1,3,4}.
permutation snapshot insert delete compact vacuum read end read

# A snapshot from before a refresh: {1,2,3}, then {1,2,3,10}.
permutation snapshot refresh vacuum read end read

# A cursor from before a refresh: 1, 2, 3, then {1,2,3,10}.
permutation declare refresh vacuum fetch read end
