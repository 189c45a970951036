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

CREATE EXTENSION IF NOT EXISTS plpython3u;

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
