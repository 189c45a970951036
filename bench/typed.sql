-- bench/typed.py creates each of these in a connection of its own, all at once.

CREATE FUNCTION counting(length int, step int) RETURNS int[] LANGUAGE plcuda STRICT AS $$
#plcuda_begin
auto numbers = plcuda::make_array<int>(length);
for (int i = 0; i < length; i++) numbers[i] = (i + 1) * step;
return numbers;
#plcuda_end
$$;

CREATE FUNCTION one_column(x int[]) RETURNS SETOF int LANGUAGE plcuda STRICT AS $$
#plcuda_begin
return x;
#plcuda_end
$$;

CREATE FUNCTION two_columns(x int[], y int[]) RETURNS TABLE (a int, b int) LANGUAGE plcuda STRICT AS $$
#plcuda_begin
a = x;
b = y;
#plcuda_end
$$;

-- Seconds for a query that sums 1 to `length`. $1 holds those numbers, and $2 their doubles.
CREATE FUNCTION time_rows(query text, length int) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
  x int[] := counting(length, 1);
  y int[] := CASE WHEN strpos(query, '$2') > 0 THEN counting(length, 2) END;
  answer bigint;
  started timestamptz := clock_timestamp();
BEGIN
  EXECUTE query INTO answer USING x, y;
  ASSERT answer = length * (length + 1::bigint) / 2, format('%s gave %s', query, answer);
  RETURN extract(epoch FROM clock_timestamp() - started);
END
$$;

CREATE FUNCTION differences(x int[], y int[]) RETURNS bigint LANGUAGE plcuda STRICT AS $$
#plcuda_begin
if (x.size() != y.size()) plcuda::error("the sizes differ");
int64_t count = 0;
for (size_t i = 0; i < x.size(); i++) count += x[i] != y[i];
return count;
#plcuda_end
$$;
