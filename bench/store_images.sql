-- The functions that store_images times. Every value is a small whole number, so sums are exact.

CREATE FUNCTION launch_with_int(int) RETURNS int LANGUAGE plcuda STRICT AS $$
#plcuda_decl
__global__ void do_nothing(int) {}
#plcuda_begin
do_nothing<<<1, 1>>>(arg1);
cudaStreamSynchronize(0);
return arg1 != 0;
#plcuda_end
$$;

CREATE FUNCTION launch_with_store(reggstore) RETURNS int LANGUAGE plcuda STRICT AS $$
#plcuda_decl
__global__ void do_nothing(void*) {}
#plcuda_begin
do_nothing<<<1, 1>>>(arg1->map);
cudaStreamSynchronize(0);
return arg1->map != nullptr;
#plcuda_end
$$;

-- Of id + x + y.
CREATE FUNCTION sum_narrow(reggstore) RETURNS bigint LANGUAGE plcuda STRICT AS $$
#plcuda_decl
template <class T>
__device__ const T* column(const kern_data_store* kds, int number) {
  return (const T*)((const char*)kds + __kds_unpack(kds->colmeta[number].va_offset));
}

constexpr unsigned rows_per_block = 16384;

__global__ void add_rows(const kern_data_store* kds, unsigned long long* total) {
  const int* id = column<int>(kds, 0);
  const float *x = column<float>(kds, 1), *y = column<float>(kds, 2);
  const size_t start = size_t{blockIdx.x} * rows_per_block;
  const size_t end = Min(start + rows_per_block, size_t{kds->nitems});
  unsigned long long sum = 0;
  for (size_t row = start + threadIdx.x; row < end; row += blockDim.x) {
    sum += id[row] + (int)(x[row] + y[row]);
  }
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
#plcuda_begin
const auto* kds = (const kern_data_store*)arg1->map;
unsigned rows = 0;
unsigned long long *total, answer = 0;
cudaMemcpy(&rows, &kds->nitems, sizeof rows, cudaMemcpyDeviceToHost);
cudaMalloc(&total, sizeof answer);
cudaMemsetAsync(total, 0, sizeof answer);
add_rows<<<rows / rows_per_block + 1, 128>>>(kds, total);
cudaMemcpy(&answer, total, sizeof answer, cudaMemcpyDeviceToHost);
return answer;
#plcuda_end
$$;

-- Of all elements in the second column. It reads neither the offsets nor the arrays' headers.
CREATE FUNCTION sum_vectors(reggstore, width int) RETURNS bigint LANGUAGE plcuda STRICT AS $$
#plcuda_decl
// A warp takes a row, with all its 16-byte loads in flight before the first addition.
template <int loads>
__global__ void __launch_bounds__(256) add_vectors(const kern_data_store* kds,
                                                   unsigned long long* total) {
  const kern_colmeta& meta = kds->colmeta[1];
  const size_t stride = meta.stride, rows = kds->nitems;
  if (stride < loads * 32 * sizeof(float4)) return;
  const char* elements =
      (const char*)kds + __kds_unpack(meta.va_offset) + meta.values_offset + meta.payload_offset;
  const unsigned lane = threadIdx.x % 32, warps = gridDim.x * blockDim.x / 32;
  unsigned long long sum = 0;
  for (size_t row = (blockIdx.x * blockDim.x + threadIdx.x) / 32; row < rows; row += warps) {
    const float4* mine = (const float4*)(elements + row * stride) + lane;
    float4 quads[loads];
#pragma unroll
    for (int i = 0; i < loads; i++) quads[i] = __ldg(mine + 32 * i);
    float part = 0;
#pragma unroll
    for (int i = 0; i < loads; i++) part += (quads[i].x + quads[i].y) + (quads[i].z + quads[i].w);
    sum += (unsigned)part;
  }
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (lane == 0) atomicAdd(total, sum);
}
#plcuda_begin
if (arg2 != 128 && arg2 != 1024) EEXIT("the width must be 128 or 1024");
const auto* kds = (const kern_data_store*)arg1->map;
int device = 0, processors = 0;
cudaGetDevice(&device);
cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
// Many short blocks, so that the last of them leave the device idle only briefly.
const int blocks = 96 * processors;
unsigned long long *total, answer = 0;
cudaMalloc(&total, sizeof answer);
cudaMemsetAsync(total, 0, sizeof answer);
if (arg2 == 128) {
  add_vectors<1><<<blocks, 256>>>(kds, total);
} else {
  add_vectors<8><<<blocks, 256>>>(kds, total);
}
cudaMemcpy(&answer, total, sizeof answer, cudaMemcpyDeviceToHost);
return answer;
#plcuda_end
$$;

-- The sum of the ids whose vectors are right in every element, as store_vectors.py makes them.
CREATE FUNCTION sum_right_ids(reggstore, width int, classic bool) RETURNS bigint
LANGUAGE plcuda STRICT AS $$
#plcuda_decl
__global__ void check_rows(const kern_data_store* kds, int width, bool classic,
                           unsigned long long* total) {
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= kds->nitems) return;
  const char* ids = (const char*)kds + __kds_unpack(kds->colmeta[0].va_offset);
  const char* vectors = (const char*)kds + __kds_unpack(kds->colmeta[1].va_offset);
  const int id = classic ? ((const int*)ids)[row] : *(int*)kern_get_datum_column(kds, 0, row);
  auto* vector = classic ? (VectorTypeFloat*)(vectors + __kds_unpack(((const cl_uint*)vectors)[row]))
                         : (VectorTypeFloat*)kern_get_datum_column(kds, 1, row);
  if (!VALIDATE_ARRAY_VECTOR_TYPE(vector, PG_FLOAT4OID) || (int)vector->height != width) return;
  for (int i = 0; i < width; i++) {
    if (vector->values[i] != (float)((id % 251 + 1) * (i + 1) % 257)) return;
  }
  atomicAdd(total, (unsigned long long)id);
}
#plcuda_begin
const auto* kds = (const kern_data_store*)arg1->map;
unsigned rows = 0;
unsigned long long *total, answer = 0;
cudaMemcpy(&rows, &kds->nitems, sizeof rows, cudaMemcpyDeviceToHost);
cudaMalloc(&total, sizeof answer);
cudaMemsetAsync(total, 0, sizeof answer);
check_rows<<<rows / 256 + 1, 256>>>(kds, arg2, arg3, total);
cudaMemcpy(&answer, total, sizeof answer, cudaMemcpyDeviceToHost);
return answer;
#plcuda_end
$$;

CREATE FUNCTION vector_column_bytes(reggstore) RETURNS bigint LANGUAGE plcuda STRICT AS $$
#plcuda_begin
kern_colmeta meta{};
cudaMemcpy(&meta, ((kern_data_store*)arg1->map)->colmeta + 1, sizeof meta, cudaMemcpyDeviceToHost);
return __kds_unpack(meta.va_length);
#plcuda_end
$$;
