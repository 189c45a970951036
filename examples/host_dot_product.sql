-- A function with no CUDA calls in it. It runs on a machine without a GPU.
CREATE FUNCTION host_dot_product(real[], real[]) RETURNS double precision
LANGUAGE plcuda STRICT AS $$
#plcuda_begin
if (!VALIDATE_ARRAY_VECTOR_TYPE(arg1, PG_FLOAT4OID) ||
    !VALIDATE_ARRAY_VECTOR_TYPE(arg2, PG_FLOAT4OID) ||
    ARRAY_VECTOR_HEIGHT(arg1) != ARRAY_VECTOR_HEIGHT(arg2))
  EEXIT("expected two vectors of one length, without NULLs");

const auto* a = (VectorTypeFloat*)arg1;
const auto* b = (VectorTypeFloat*)arg2;
double total = 0;
for (int i = 0; i < a->height; i++) total += a->values[i] * b->values[i];
return total;
#plcuda_end
$$;
