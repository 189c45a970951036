-- The floor: the seconds in which the best of several kernels reads a plain allocation.
CREATE FUNCTION pure_read_seconds(bytes bigint) RETURNS float8 LANGUAGE plcuda STRICT AS $$
#plcuda_decl
#include <algorithm>

// Not zeros, which some hardware moves faster.
__global__ void fill(uint4* data, size_t count) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const unsigned word = (unsigned)i * 2654435761u;
  if (i < count) data[i] = make_uint4(word, word * 3, word * 5, word * 7);
}

template <int loads>
__global__ void __launch_bounds__(256) read_tiles(const uint4* data, size_t tiles, unsigned* sink) {
  unsigned seen = 0;
  for (size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const uint4* mine = data + tile * loads * 256 + threadIdx.x;
    uint4 quads[loads];
#pragma unroll
    for (int i = 0; i < loads; i++) quads[i] = __ldg(mine + 256 * i);
#pragma unroll
    for (int i = 0; i < loads; i++) seen ^= quads[i].x ^ quads[i].y ^ quads[i].z ^ quads[i].w;
  }
  if (seen == 0x12345679) *sink = seen;  // So that the compiler keeps the loads.
}

template <int loads>
double best_seconds(const uint4* data, size_t count, size_t processors, unsigned* sink) {
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  const size_t tiles = count / (loads * 256);
  float best = FLT_MAX;
  for (const size_t blocks : {8 * processors, 32 * processors, 96 * processors, tiles}) {
    float times[5];
    for (float& time : times) {
      cudaEventRecord(start);
      read_tiles<loads><<<(unsigned)blocks, 256>>>(data, tiles, sink);
      cudaEventRecord(stop);
      cudaEventSynchronize(stop);
      cudaEventElapsedTime(&time, start, stop);
    }
    std::sort(times, times + 5);
    best = std::min(best, times[2]);
  }
  return best / 1e3;
}
#plcuda_begin
if (arg1 % (8 * 256 * sizeof(uint4)) != 0) EEXIT("the size must be a whole number of tiles");
const size_t count = arg1 / sizeof(uint4);
int device = 0, processors = 0;
cudaGetDevice(&device);
cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
uint4* data;
unsigned* sink;
if (cudaMalloc(&data, arg1) != cudaSuccess || cudaMalloc(&sink, sizeof *sink) != cudaSuccess) {
  EEXIT("no memory for the buffer");
}
fill<<<(unsigned)(count / 256), 256>>>(data, count);
return std::min(best_seconds<4>(data, count, processors, sink),
                best_seconds<8>(data, count, processors, sink));
#plcuda_end
$$;
