-- Pi, from the share of random points in a square that fall in its circle. Each point has a stream
-- of its own, and the test is in integers, so a seed gives the same answer on every device.
CREATE FUNCTION estimate_pi(points bigint, seed bigint DEFAULT 0) RETURNS double precision
LANGUAGE plcuda STRICT AS $$
#plcuda_begin
  if (points < 1) plcuda::error("at least one point is needed");
  const int64_t hits = plcuda::reduce(points, int64_t{0}, [=] __device__ (size_t i) {
    plcuda::rng draw(seed, i);
    const uint64_t x = draw() >> 1, y = draw() >> 1;
    return x * x + y * y < uint64_t{1} << 62;
  });
  return 4.0 * hits / points;
#plcuda_end
$$;

SELECT estimate_pi(1000000);     -- 3.141624
SELECT estimate_pi(1000000, 7);  -- 3.145212
