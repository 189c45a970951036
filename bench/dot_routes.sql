-- The vectors and the timing loop for dot products, which the suites "calls" and "typed" share.

CREATE FUNCTION random_vectors(length int, OUT x real[], OUT y real[], OUT dot float8)
LANGUAGE plcuda STRICT AS $$
#plcuda_begin
x = plcuda::make_array<float>(length);
y = plcuda::make_array<float>(length);
plcuda::rng draw(length);
double sum = 0;
for (int i = 0; i < length; i++) {
  x[i] = draw.uniform();
  y[i] = draw.uniform();
  sum += double{x[i]} * y[i];
}
dot = sum;
#plcuda_end
$$;

CREATE UNLOGGED TABLE vectors (length int, x real[], y real[], dot float8);
ALTER TABLE vectors ALTER x SET STORAGE EXTERNAL, ALTER y SET STORAGE EXTERNAL;

-- Seconds a call, with both arrays already in the backend's memory. Every answer is checked.
CREATE FUNCTION time_dot(route text, elements int, repeats int) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
  a real[];
  b real[];
  expected float8;
  answer float8;
  started timestamptz;
BEGIN
  SELECT x, y, dot INTO STRICT a, b, expected FROM vectors WHERE length = elements;
  FOR i IN 0..repeats LOOP
    IF i = 1 THEN started := clock_timestamp(); END IF;  -- The first call warms the buffers.
    CASE route
      WHEN 'plcuda' THEN answer := gpu_dot_product(a, b);
      WHEN 'typed' THEN answer := dot(a, b);
      WHEN 'lists' THEN answer := cupy_dot_lists(a, b);
      WHEN 'sent' THEN answer := cupy_dot_sent(array_send(a), array_send(b));
      WHEN 'memory' THEN answer := cupy_dot_memory(array_memory(a), array_memory(b));
    END CASE;
    ASSERT abs(answer / expected - 1) < 1e-4, format('%s gave %s, not %s', route, answer, expected);
  END LOOP;
  RETURN extract(epoch FROM clock_timestamp() - started) / repeats;
END
$$;
