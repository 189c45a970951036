-- The seconds that one launch of y = 3 * x + y takes, after a warm-up.
CREATE FUNCTION time_elementwise(elements int, rounds int, grid_stride bool) RETURNS float8
LANGUAGE plcuda AS $$
#plcuda_decl
__global__ void fill(int n, float value, float* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = value;
}
__global__ void one_each(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
__global__ void striding(int n, float a, const float* x, float* y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = a * x[i] + y[i];
}
#plcuda_begin
const int n = arg1, blocks = (n + 255) / 256;
float *x, *y, milliseconds;
int processors;
cudaEvent_t start, end;
cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
cudaEventCreate(&start);
cudaEventCreate(&end);
cudaMallocManaged(&x, n * sizeof *x);
cudaMallocManaged(&y, n * sizeof *y);
fill<<<blocks, 256>>>(n, 1, x);
fill<<<blocks, 256>>>(n, 0, y);
for (int round = 0; round <= arg2; round++) {
  if (round == 1) cudaEventRecord(start);
  if (arg3) striding<<<32 * processors, 256>>>(n, 3, x, y);
  else one_each<<<blocks, 256>>>(n, 3, x, y);
}
cudaEventRecord(end);
cudaEventSynchronize(end);
cudaEventElapsedTime(&milliseconds, start, end);
for (int i = 0; i < n; i++) assert(y[i] == 3 * (arg2 + 1));
return milliseconds / 1000.0 / arg2;
$$;

CREATE FUNCTION one_kernel(int) RETURNS int LANGUAGE plcuda AS $$
#plcuda_decl
__global__ void nothing() {}
#plcuda_begin
nothing<<<1, 1>>>();
cudaDeviceSynchronize();
return arg1;
$$;

CREATE FUNCTION loop_dot_product(real[], real[]) RETURNS float8 LANGUAGE plcuda STRICT AS $$
#plcuda_begin
const auto *a = (VectorTypeFloat*)arg1, *b = (VectorTypeFloat*)arg2;
double total = 0;
for (int i = 0; i < a->height; i++) total += a->values[i] * b->values[i];
return total;
$$;

CREATE UNLOGGED TABLE pair (x real[], y real[], dot float8);
ALTER TABLE pair ALTER x SET STORAGE EXTERNAL, ALTER y SET STORAGE EXTERNAL;
INSERT INTO pair
  SELECT array_matrix(x), array_matrix(y), sum(x::float8 * y)
  FROM (SELECT random()::real AS x, random()::real AS y FROM generate_series(1, 1000000)) AS pairs;

-- The seconds that one dot product takes, with the arrays already in memory.
CREATE FUNCTION time_dot(route text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
  a real[];
  b real[];
  expected float8;
  answer float8;
  started timestamptz;
BEGIN
  SELECT x, y, dot INTO a, b, expected FROM pair;
  a := a || '{}';  -- Fetches them.
  b := b || '{}';
  started := clock_timestamp();
  CASE route
    WHEN 'kernel' THEN answer := gpu_dot_product(a, b);
    WHEN 'loop' THEN answer := loop_dot_product(a, b);
    WHEN 'select list' THEN SELECT sum(x * y) INTO answer FROM (SELECT unnest(a) x, unnest(b) y) t;
    WHEN 'from' THEN SELECT sum(x * y) INTO answer FROM unnest(a, b) AS t(x, y);
  END CASE;
  ASSERT abs(answer / expected - 1) < 1e-3, format('%s gave %s, not %s', route, answer, expected);
  RETURN extract(epoch FROM clock_timestamp() - started);
END
$$;
