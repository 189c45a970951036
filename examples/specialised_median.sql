-- The variance of the median of k uniform draws, by simulation. It should be 1 / (4k + 8).
-- With k a constant, the loops unroll and each thread sorts in registers. Without the directive the
-- same source works, and sorts in memory.
CREATE FUNCTION median_variance(k int, trials int) RETURNS double precision
LANGUAGE plcuda STRICT AS $$
#plcuda_specialize k
#plcuda_begin
  if (k < 1 || k > 31 || k % 2 == 0) plcuda::error("k must be odd, from 1 to 31");
  if (trials < 1) plcuda::error("at least one trial is needed");
  plcuda::buffer<float> space(trials);
  auto squares = space.device();
  plcuda::for_each(trials, [=] __device__ (size_t trial) {
    plcuda::rng draw(0, trial);
    float sorted[31];
#pragma unroll
    for (int i = 0; i < k; ++i) {
      float carried = draw.uniform();
#pragma unroll
      for (int j = 0; j < i; ++j) {
        const float held = sorted[j];
        sorted[j] = fminf(held, carried);
        carried = fmaxf(held, carried);
      }
      sorted[i] = carried;
    }
    const float deviation = sorted[k / 2] - 0.5f;
    squares[trial] = deviation * deviation;
  });
  return plcuda::reduce(squares, 0.0) / trials;
#plcuda_end
$$;

SELECT round(1 / median_variance(3, 200000));  -- 20
SELECT round(1 / median_variance(9, 200000));  -- 44
