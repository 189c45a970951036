-- Pi again, from parts that run at once: on streams of one GPU, or on as many as there are.
CREATE FUNCTION hits_in_circle(first_point bigint, points bigint) RETURNS bigint
LANGUAGE plcuda STRICT AS $$
#plcuda_concurrent
#plcuda_begin
  return plcuda::reduce(points, int64_t{0}, [=] __device__ (size_t i) {
    plcuda::rng draw(0, first_point + i);
    const uint64_t x = draw() >> 1, y = draw() >> 1;
    return x * x + y * y < uint64_t{1} << 62;
  });
#plcuda_end
$$;

-- The array makes every part start before any is waited for.
CREATE FUNCTION fanned_out_pi(parts int, points_each bigint) RETURNS float8 LANGUAGE sql AS $$
  SELECT 4.0 * sum(plcuda.result(id, NULL::bigint)) / (parts * points_each)
  FROM unnest(ARRAY(SELECT plcuda.submit('hits_in_circle', part * points_each, points_each)
                    FROM generate_series(0, parts - 1) AS part)) AS id
$$;

SELECT fanned_out_pi(8, 125000);  -- 3.141624
SELECT fanned_out_pi(1, 1000000);  -- 3.141624
