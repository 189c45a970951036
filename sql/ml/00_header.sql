\echo Use "CREATE EXTENSION plcuda_ml" to load this file. \quit

-- A schema's owner could put objects of its own in the place of ours.
DO $$
BEGIN
  IF EXISTS (SELECT FROM pg_catalog.pg_namespace JOIN pg_catalog.pg_roles AS owner
             ON owner.oid = nspowner WHERE nspname = 'plcuda_ml'::name AND NOT rolsuper) THEN
    RAISE insufficient_privilege USING MESSAGE = 'schema "plcuda_ml" must be owned by a superuser',
      HINT = 'Drop it, or check what it holds and change its owner.';
  END IF;
END
$$;

GRANT USAGE ON SCHEMA plcuda_ml TO PUBLIC;

