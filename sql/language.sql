-- What CREATE FUNCTION and a call decide before any compiler runs.
\set SHOW_CONTEXT never

-- Signatures are checked even when bodies are not.
SET check_function_bodies = off;
CREATE FUNCTION f() RETURNS SETOF numeric LANGUAGE plcuda AS '';
CREATE FUNCTION f() RETURNS SETOF record LANGUAGE plcuda AS '';
CREATE FUNCTION f(OUT a int, OUT b tsvector) LANGUAGE plcuda AS '';
CREATE FUNCTION f(INOUT a reggstore) LANGUAGE plcuda AS '';
CREATE FUNCTION f() RETURNS trigger LANGUAGE plcuda AS '';
CREATE FUNCTION f() RETURNS SETOF void LANGUAGE plcuda AS '';
CREATE FUNCTION f() RETURNS record[] LANGUAGE plcuda AS '';
CREATE FUNCTION f() RETURNS tsvector LANGUAGE plcuda AS '';
CREATE FUNCTION f() RETURNS int4range[] LANGUAGE plcuda AS '';
CREATE FUNCTION f() RETURNS oidvector LANGUAGE plcuda AS '';
CREATE FUNCTION f(anyelement) RETURNS int LANGUAGE plcuda AS '';
CREATE FUNCTION f(cstring) RETURNS int LANGUAGE plcuda AS '';
CREATE FUNCTION f(internal) RETURNS int LANGUAGE plcuda AS '';
CREATE PROCEDURE p() LANGUAGE plcuda AS '';
DO LANGUAGE plcuda '';
SELECT plcuda_call_handler();
RESET check_function_bodies;

-- Directives.
CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS 'return 1;';
CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS '#plcuda_bgin';
CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS '#plcuda_prep';
CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS E'#plcuda_begin\n#plcuda_begin';
CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS '#plcuda_library cublas; ls';
CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS '#plcuda_persistent always';
CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS '#plcuda_option -o/tmp/x';
CREATE FUNCTION f() RETURNS int LANGUAGE plcuda AS '#plcuda_specialize k.depth';
DO LANGUAGE plcuda E'#plcuda_persistent\n#plcuda_begin';

-- Helpers.
CREATE FUNCTION code(int) RETURNS text LANGUAGE sql AS $$
  SELECT CASE $1 WHEN 1 THEN '#plcuda_include public.code' WHEN 2 THEN '#plcuda_post' END $$;
CREATE FUNCTION positive(int) RETURNS bool STRICT LANGUAGE sql AS 'SELECT $1 > 0';
CREATE FUNCTION f(bigint) RETURNS int LANGUAGE plcuda AS '#plcuda_include code';
CREATE FUNCTION f(int) RETURNS int LANGUAGE plcuda AS '#plcuda_include nowhere.code';
CREATE FUNCTION f(int) RETURNS int LANGUAGE plcuda AS '#plcuda_include code (int)';
CREATE FUNCTION f(int) RETURNS int LANGUAGE plcuda AS '#plcuda_include positive';
CREATE FUNCTION f(int) RETURNS int LANGUAGE plcuda AS $$
#plcuda_sanity_check positive
#plcuda_decl
const int n = 1;  // Declarations come first.
#plcuda_begin
#plcuda_include code
#plcuda_end
$$;
SELECT f(0);
SELECT f(NULL);
SELECT f(1);
SELECT f(2);
SELECT f(3);

\pset format unaligned
SELECT plcuda_function_source('f');
\pset format aligned
SELECT plcuda_function_source('code');
SELECT plcuda_function_source(0);

-- A classic matrix program should say which order it expects.
CREATE FUNCTION g(int) RETURNS int LANGUAGE plcuda AS
  E'#plcuda_include code\n#plcuda_begin\nMatrixTypeFloat* m;';
CREATE OR REPLACE FUNCTION g(int) RETURNS int LANGUAGE plcuda AS
  E'#plcuda_include code\n#plcuda_begin\nreturn ARRAY_MATRIX_WIDTH(0);';
CREATE OR REPLACE FUNCTION g(int) RETURNS int LANGUAGE plcuda AS
  E'#plcuda_include code\n#plcuda_matrix_order row\n#plcuda_begin\nMatrixTypeFloat* m;';
CREATE OR REPLACE FUNCTION g(int) RETURNS int LANGUAGE plcuda AS
  E'#plcuda_include code\n#plcuda_begin\n// MatrixTypeFloat';

-- Settings.
SELECT name, boot_val, unit, context FROM pg_settings WHERE name LIKE 'plcuda.%' ORDER BY name;
SET plcuda.cuda_home = 'relative';
SET plcuda.include_path = '/absolute:relative';
SET plcuda.device_type = tpu;
SET plcuda.managed_memory = sometimes;
SET plcuda.misspelled = 1;

-- Ordinary roles.
CREATE ROLE regress_plcuda_user;
ALTER FUNCTION positive OWNER TO regress_plcuda_user;
SELECT f(1);
GRANT USAGE ON LANGUAGE plcuda TO regress_plcuda_user;
SET ROLE regress_plcuda_user;
CREATE FUNCTION pg_temp.h() RETURNS int LANGUAGE plcuda AS '#plcuda_begin';
SET plcuda.cuda_home = '/tmp';
RESET ROLE;

DROP FUNCTION f, g, code, positive;
DROP ROLE regress_plcuda_user;
