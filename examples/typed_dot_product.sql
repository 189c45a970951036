-- dot_product.sql with the typed interface. The 0.0 makes the sum a double.
CREATE FUNCTION dot(x real[], y real[]) RETURNS double precision LANGUAGE plcuda STRICT AS $$
#plcuda_begin
  if (x.size() != y.size()) plcuda::error("the lengths are %zu and %zu", x.size(), y.size());
  auto a = x.device();
  auto b = y.device();
  return plcuda::reduce(a.size(), 0.0, [=] __device__ (size_t i) { return a[i] * b[i]; });
#plcuda_end
$$;

SELECT dot('{1,2,3}', '{4,5,6}');  -- 32
SELECT dot(array_matrix(i::real), array_matrix(2::real)) FROM generate_series(1, 10000) AS i;  -- 100010000
SELECT dot('{1,2,3}', '{4,5}');  -- ERROR: the lengths are 3 and 2
