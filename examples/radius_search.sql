-- The rows of a store whose vectors lie near a given one. The store is on the device already, so a
-- call moves only the query and the rows that it finds.
CREATE FUNCTION radius_search(items reggstore, query real[], radius real)
RETURNS TABLE (id int, distance real) LANGUAGE plcuda STABLE STRICT AS $$
#plcuda_begin
  if (items.rows() == 0) return;
  auto ids = items.column<int>("id");
  auto vectors = items.matrix<float>("embedding");
  auto centre = query.device();
  if (centre.size() != vectors.width())
    plcuda::error("the query needs %zu elements", vectors.width());

  plcuda::buffer<int> id_space(items.rows());
  plcuda::buffer<float> distance_space(items.rows());
  plcuda::buffer<unsigned> counter(1);
  auto found_ids = id_space.device();
  auto found_distances = distance_space.device();
  unsigned* found = counter.data();

  plcuda::for_each(items.rows(), [=] __device__ (size_t row) {
    float sum = 0;
    for (size_t j = 0; j < centre.size(); ++j) {
      const float difference = vectors(row, j) - centre[j];
      sum += difference * difference;
    }
    if (sum <= radius * radius) {
      const unsigned place = atomicAdd(found, 1u);
      found_ids[place] = ids[row];
      found_distances[place] = sqrtf(sum);
    }
  });

  const unsigned count = counter.get(0);
  id = found_ids.first(count);
  distance = found_distances.first(count);
#plcuda_end
$$;

CREATE FOREIGN TABLE items (id int, embedding real[]) SERVER gstore_fdw;
SELECT count(*) FROM radius_search('items', '{0,0}', 5);  -- 0

INSERT INTO items SELECT i, ARRAY[3 * i, 4 * i] FROM generate_series(1, 1000) AS i;
SELECT * FROM radius_search('items', '{30,40}', 5) ORDER BY id;  -- (9,5) (10,0) (11,5)
SELECT count(*) FROM radius_search('items', '{0,0}', 1);  -- 0
