-- Run this in the database of each shard, and then coordinator.sql on the server that clients use.
CREATE EXTENSION plcuda;

CREATE FOREIGN TABLE readings (id bigint, value real) SERVER gstore_fdw;

-- Gives parts that can be merged: a count and a sum, and not their quotient.
CREATE FUNCTION summarise(readings reggstore, above real, OUT n bigint, OUT total float8)
LANGUAGE plcuda STABLE STRICT AS $$
#plcuda_concurrent
#plcuda_begin
  n = 0;
  total = 0;
  if (readings.rows() == 0) return;
  auto values = readings.column<float>("value");
  n = plcuda::reduce(values.size(), int64_t{0}, [=] __device__ (size_t i) {
    return values[i] > above;
  });
  total = plcuda::reduce(values.size(), 0.0, [=] __device__ (size_t i) {
    return values[i] > above ? values[i] : 0.0;
  });
#plcuda_end
$$;
