-- The same function twice: for the shared worker, and for private ones. Four blocks stay busy for
-- that many cycles, and the answer comes from the kernel. Mode 1 crashes on the host, and mode 2
-- on the device.
DO $do$
DECLARE
  name text;
  directive text;
BEGIN
  FOR name, directive IN VALUES ('busy_shared', '#plcuda_concurrent'), ('busy_private', '') LOOP
    EXECUTE format($sql$
CREATE FUNCTION %I(x int, cycles bigint, mode int = 0) RETURNS int LANGUAGE plcuda STRICT AS $$
%s
#plcuda_decl
__global__ void busy(int* answer, int x, long long cycles) {
  for (const long long end = clock64() + cycles; clock64() < end;) {}
  *answer = x + 1;
}
#plcuda_begin
int* answer;
plcuda::check(cudaMallocHost(&answer, sizeof *answer));
if (mode == 1) abort();
busy<<<4, 1>>>(mode == 2 ? (int*)16 : answer, x, cycles);
plcuda::check(cudaStreamSynchronize(0));
return *answer;
#plcuda_end
$$$sql$, name, directive);
  END LOOP;
END
$do$;

CREATE FUNCTION cycles_a_second() RETURNS bigint LANGUAGE plcuda AS $$
#plcuda_concurrent
#plcuda_begin
int device, kilohertz;
plcuda::check(cudaGetDevice(&device));
plcuda::check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, device));
return kilohertz * 1000LL;
#plcuda_end
$$;

CREATE FUNCTION eight_submitted(cycles bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  ids bigint[] := array_agg(plcuda.submit('busy_shared', i, cycles)) FROM generate_series(1, 8) AS i;
BEGIN
  FOR i IN 1..8 LOOP
    ASSERT plcuda.result(ids[i], NULL::int) = i + 1;
  END LOOP;
END
$$;

CREATE EXTENSION IF NOT EXISTS plpython3u;

-- CuPy's fastest route, which is spared the fetching of an answer.
CREATE FUNCTION busy_cupy(x int, cycles bigint) RETURNS int LANGUAGE plpython3u AS $$
if not SD:
    import cupy
    SD["kernel"] = cupy.RawKernel(
        """extern "C" __global__ void busy(long long cycles) {
             for (const long long end = clock64() + cycles; clock64() < end;) {}
           }""",
        "busy",
    )
    SD["wait"] = cupy.cuda.Stream.null.synchronize
SD["kernel"]((4,), (1,), (cycles,))
SD["wait"]()
return x + 1
$$;
