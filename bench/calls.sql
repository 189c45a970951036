CREATE FUNCTION host_only(int) RETURNS int LANGUAGE plcuda AS $$
#plcuda_begin
return arg1;
#plcuda_end
$$;

CREATE FUNCTION one_kernel(int) RETURNS int LANGUAGE plcuda AS $$
#plcuda_decl
__global__ void do_nothing() {}
#plcuda_begin
do_nothing<<<1, 1>>>();
cudaStreamSynchronize(0);
return arg1;
#plcuda_end
$$;

CREATE FUNCTION allocate_and_fetch(int) RETURNS int LANGUAGE plcuda AS $$
#plcuda_decl
__global__ void store(int* cell, int value) { *cell = value; }
#plcuda_begin
int *cell, value;
cudaMalloc(&cell, sizeof value);
store<<<1, 1>>>(cell, arg1);
cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost);
return value;
#plcuda_end
$$;

CREATE FUNCTION device_static(int) RETURNS int LANGUAGE plcuda AS $$
#plcuda_decl
__device__ int launches;
__global__ void count() { launches++; }
#plcuda_begin
count<<<1, 1>>>();
cudaStreamSynchronize(0);
return arg1;
#plcuda_end
$$;

CREATE FUNCTION long_kernel(seconds int) RETURNS int LANGUAGE plcuda AS $$
#plcuda_decl
__global__ void sleep_for(int milliseconds) {
  for (int i = 0; i < milliseconds; i++) __nanosleep(1000000);
}
#plcuda_begin
sleep_for<<<1, 1>>>(arg1 * 1000);
cudaStreamSynchronize(0);
return arg1;
#plcuda_end
$$;

CREATE FUNCTION long_loop(seconds int) RETURNS int LANGUAGE plcuda AS $$
#plcuda_decl
#include <time.h>
#plcuda_begin
for (const time_t end = time(nullptr) + arg1; time(nullptr) < end;) {}
return arg1;
#plcuda_end
$$;

CREATE EXTENSION plpython3u;

CREATE FUNCTION cupy_one_kernel(i int) RETURNS int LANGUAGE plpython3u AS $$
if not SD:
    import cupy
    SD["kernel"] = cupy.RawKernel('extern "C" __global__ void k() {}', "k")
    SD["wait"] = cupy.cuda.Stream.null.synchronize
SD["kernel"]((1,), (1,), ())
SD["wait"]()
return i
$$;

CREATE FUNCTION cupy_array_kernel(i int) RETURNS int LANGUAGE plpython3u AS $$
import cupy
if not SD:
    SD["cell"] = cupy.zeros(1, "i4")
return int((SD["cell"] + i)[0])
$$;

CREATE FUNCTION cupy_dot_lists(x real[], y real[]) RETURNS float8 LANGUAGE plpython3u AS $$
import cupy
return float(cupy.dot(cupy.asarray(x, "f4"), cupy.asarray(y, "f4")))
$$;

-- array_send gives a length and a big-endian value for each element. The GPU unpacks them.
CREATE FUNCTION cupy_dot_sent(x bytea, y bytea) RETURNS float8 LANGUAGE plpython3u AS $$
import cupy, numpy
if not SD:
    SD["swap"] = cupy.ElementwiseKernel(
        "uint32 word", "float32 value", "value = __uint_as_float(__byte_perm(word, 0, 0x0123))")
def unpack(sent):
    return SD["swap"](cupy.asarray(numpy.frombuffer(sent, "u4", offset=20))[1::2])
return float(cupy.dot(unpack(x), unpack(y)))
$$;

-- No supported route: declaring a built-in function with a false type exposes an array's memory.
CREATE FUNCTION array_memory(real[]) RETURNS bytea LANGUAGE internal STRICT AS 'byteasend';
CREATE FUNCTION cupy_dot_memory(x bytea, y bytea) RETURNS float8 LANGUAGE plpython3u AS $$
import cupy, numpy
def unpack(memory):
    return cupy.asarray(numpy.frombuffer(memory, "f4", offset=20))
return float(cupy.dot(unpack(x), unpack(y)))
$$;

CREATE UNLOGGED TABLE vectors (length int, x real[], y real[], dot float8);
ALTER TABLE vectors ALTER x SET STORAGE EXTERNAL, ALTER y SET STORAGE EXTERNAL;
INSERT INTO vectors
SELECT length, array_agg(x), array_agg(y), sum(x::float8 * y)
FROM (SELECT length, generate_series(1, length), random()::real AS x, random()::real AS y
      FROM unnest(ARRAY[10000, 10000000]) AS length) AS pairs
GROUP BY length;

-- Seconds a call, with both arrays already in the backend's memory. Every answer is checked.
CREATE FUNCTION time_dot(route text, elements int, repeats int) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
  a real[];
  b real[];
  expected float8;
  answer float8;
  started timestamptz;
BEGIN
  SELECT x, y, dot INTO a, b, expected FROM vectors WHERE length = elements;
  FOR i IN 0..repeats LOOP
    IF i = 1 THEN started := clock_timestamp(); END IF;  -- The first call warms the buffers.
    answer := CASE route
      WHEN 'plcuda' THEN gpu_dot_product(a, b)
      WHEN 'lists' THEN cupy_dot_lists(a, b)
      WHEN 'sent' THEN cupy_dot_sent(array_send(a), array_send(b))
      WHEN 'memory' THEN cupy_dot_memory(array_memory(a), array_memory(b)) END;
    ASSERT abs(answer / expected - 1) < 1e-4, format('%s gave %s, not %s', route, answer, expected);
  END LOOP;
  RETURN extract(epoch FROM clock_timestamp() - started) / repeats;
END
$$;
