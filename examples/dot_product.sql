-- A dot product in the classic style: one thread an element, one sum a block.
CREATE FUNCTION gpu_dot_product(real[], real[]) RETURNS double precision
LANGUAGE plcuda STRICT AS $$
#plcuda_decl
KERNEL_FUNCTION_MAXTHREADS(void)
add_products(const VectorTypeFloat* a, const VectorTypeFloat* b, double* total) {
  float products[MAXTHREADS_PER_BLOCK];
  const unsigned i = get_global_id();
  products[get_local_id()] = i < a->height ? a->values[i] * b->values[i] : 0;

  const float block_total = pgstromTotalSum(products, get_local_size());
  if (get_local_id() == 0) atomicAdd(total, block_total);
}

#plcuda_begin
if (!VALIDATE_ARRAY_VECTOR_TYPE(arg1, PG_FLOAT4OID) ||
    !VALIDATE_ARRAY_VECTOR_TYPE(arg2, PG_FLOAT4OID))
  EEXIT("expected two vectors without NULLs");
const int length = ARRAY_VECTOR_HEIGHT(arg1);
if (length != ARRAY_VECTOR_HEIGHT(arg2))
  EEXIT("the vectors have %d and %d elements", length, ARRAY_VECTOR_HEIGHT(arg2));

double* total;
if (cudaError_t status = cudaMallocManaged(&total, sizeof *total))
  CUEXIT(status, "no memory for the total");
*total = 0;

const int blocks = (length + MAXTHREADS_PER_BLOCK - 1) / MAXTHREADS_PER_BLOCK;
add_products<<<blocks, MAXTHREADS_PER_BLOCK>>>((VectorTypeFloat*)arg1, (VectorTypeFloat*)arg2, total);
cudaDeviceSynchronize();
return *total;
#plcuda_end
$$;
