-- A linear model whose weights stay on the device from call to call. What a function keeps is a
-- cache that can go at any time. So this one answers NULL if it lacks the model, and predict() then
-- calls it again with the weights. A changed model needs a new id.
CREATE FUNCTION apply_model(id int, weights real[], x real[]) RETURNS real[] LANGUAGE plcuda AS $$
#plcuda_persistent
#plcuda_begin
  static plcuda::buffer<float> kept;
  static int kept_id;
  if (!weights.is_null()) {
    kept = plcuda::buffer<float>(weights);
    kept_id = id;
  }
  if (kept.empty() || kept_id != id) return plcuda::null;

  auto w = kept.device();
  auto in = x.device();
  if (in.size() != w.width()) plcuda::error("model %d takes %zu inputs", id, w.width());
  auto scores = plcuda::make_array<float>(w.height());
  auto out = scores.device();
  plcuda::for_each(w.height(), [=] __device__ (size_t row) {
    float sum = 0;
    for (size_t j = 0; j < w.width(); ++j) sum += w(row, j) * in[j];
    out[row] = sum;
  });
  return scores;
#plcuda_end
$$;

CREATE TABLE models (id int PRIMARY KEY, weights real[]);
INSERT INTO models VALUES (1, '{{1,0,1},{0,2,0}}'), (2, '{{1,1,1}}');

CREATE FUNCTION predict(model int, x real[]) RETURNS real[] LANGUAGE sql STRICT
RETURN coalesce(apply_model(model, NULL, x),
                apply_model(model, (SELECT weights FROM models WHERE id = model), x));

SELECT apply_model(1, NULL, '{1,2,3}');  -- NULL
SELECT predict(1, '{1,2,3}');            -- {4,4}
SELECT apply_model(1, NULL, '{3,1,3}');  -- {6,2}
SELECT predict(2, '{1,2,3}');            -- {6}
