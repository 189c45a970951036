-- The floor for many queries: the seconds in which tensor cores multiply so many pairs of 32 bytes,
-- as bfloat16 or as bits, with every operand in a register.
CREATE FUNCTION tensor_seconds(pairs float8, as_bits bool) RETURNS float8 LANGUAGE plcuda STRICT AS $$
#plcuda_decl
#include <plcuda_ml/tensor.h>

constexpr int turns = 4096, products = 8, pairs_in_product = 16 * 8;

template <class Sum>
__global__ void repeat(Sum* sink) {
  const uint2 words = make_uint2(threadIdx.x * 2654435761u & 0xBFFFBFFF, 0x3F813E77);
  Sum sums[products][4] = {};
  for (int i = 0; i < products; i++) sums[i][0] = i;
  for (int turn = 0; turn < turns; turn++) {
    for (auto& each : sums) plcuda_ml::multiply(each, words, words, words);
  }
  for (auto& each : sums) *sink += each[0] + each[1] + each[2] + each[3];
}

template <class Sum>
double seconds_for_a_pair() {
  const plcuda::buffer<Sum> sink(1);
  const unsigned blocks = plcuda_ml::resident_blocks(repeat<Sum>, 256);
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  repeat<<<blocks, 256>>>(sink.data());
  cudaEventRecord(start);
  repeat<<<blocks, 256>>>(sink.data());
  cudaEventRecord(stop);
  cudaEventSynchronize(stop);
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, start, stop);
  return milliseconds / 1e3 / (blocks * 8.0 * turns * products * pairs_in_product);
}
#plcuda_begin
return pairs * (as_bits ? seconds_for_a_pair<int>() : seconds_for_a_pair<float>());
#plcuda_end
$$;
