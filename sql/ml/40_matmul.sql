-- Arrays of other numbers could be cast to either floating type, so they need forms of their own.
DO $generate$
DECLARE
  element text;
BEGIN
  FOREACH element IN ARRAY '{real, float8, smallint, integer, bigint, numeric}'::text[] LOOP
    EXECUTE pg_catalog.format(CASE WHEN element IN ('real', 'float8') THEN $sql$
CREATE FUNCTION plcuda_ml.matmul(a %1$s[], b %1$s[]) RETURNS %1$s[]
LANGUAGE plcuda IMMUTABLE STRICT PARALLEL SAFE AS $$
#plcuda_concurrent
#plcuda_library cublas
#plcuda_decl
#include <plcuda_ml/matmul.h>
#plcuda_begin
return plcuda_ml::matmul(a, b, Max(ARR_NDIM(arg1), ARR_NDIM(arg2)));
#plcuda_end
$$ $sql$ ELSE $sql$
CREATE FUNCTION plcuda_ml.matmul(a %1$s[], b %1$s[]) RETURNS float8[]
IMMUTABLE STRICT PARALLEL SAFE RETURN plcuda_ml.matmul(a::float8[], b::float8[]) $sql$ END, element);
    EXECUTE pg_catalog.format('COMMENT ON FUNCTION plcuda_ml.matmul(%1$s[], %1$s[]) IS %2$L',
                              element, 'the product of two matrices');
  END LOOP;
END
$generate$;
