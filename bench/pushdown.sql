CREATE FUNCTION haversine(lat1 float8, lon1 float8, lat2 float8, lon2 float8) RETURNS float8
LANGUAGE plcuda IMMUTABLE STRICT AS $$
#plcuda_row
  const double radian = M_PI / 180;
  const double north = sin((lat2 - lat1) * radian / 2), east = sin((lon2 - lon1) * radian / 2);
  const double h = north * north + cos(lat1 * radian) * cos(lat2 * radian) * east * east;
  return 2 * 6371 * asin(sqrt(h));
#plcuda_end
$$;

-- The planner inlines it.
CREATE FUNCTION sql_haversine(lat1 float8, lon1 float8, lat2 float8, lon2 float8) RETURNS float8
IMMUTABLE PARALLEL SAFE
RETURN 2 * 6371 * asin(sqrt(
  sin(radians(lat2 - lat1) / 2) ^ 2 +
  cos(radians(lat1)) * cos(radians(lat2)) * sin(radians(lon2 - lon1) / 2) ^ 2));

-- The same count as a whole program, with no NULLs or errors to look for.
CREATE FUNCTION count_near(trips reggstore, lat2 float8, lon2 float8, km float8) RETURNS bigint
LANGUAGE plcuda STRICT AS $$
#plcuda_concurrent
#plcuda_begin
  const auto lat = trips.column<double>("lat"), lon = trips.column<double>("lon");
  return plcuda::reduce(lat.size(), int64_t{0}, [=] __device__ (size_t i) {
    const double radian = M_PI / 180;
    const double north = sin((lat2 - lat[i]) * radian / 2), east = sin((lon2 - lon[i]) * radian / 2);
    const double h = north * north + cos(lat[i] * radian) * cos(lat2 * radian) * east * east;
    return 2 * 6371 * asin(sqrt(h)) < km ? 1 : 0;
  });
#plcuda_end
$$;

CREATE FUNCTION plus_one(x float8) RETURNS float8 LANGUAGE plcuda IMMUTABLE STRICT AS $$
#plcuda_row
  return x + 1;
#plcuda_end
$$;
