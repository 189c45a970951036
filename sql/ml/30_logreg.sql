CREATE FUNCTION plcuda_ml.logreg_train(
  store reggstore, label text, features text[], max_iterations int DEFAULT 20,
  tolerance float8 DEFAULT 1e-6, l2 float8 DEFAULT 0,
  OUT coefficients float8[], OUT iterations int, OUT converged bool)
LANGUAGE plcuda STABLE STRICT COST 100000 AS $$
#plcuda_decl
#include <plcuda_ml/logreg/train.h>
#plcuda_begin
const auto model =
    plcuda_ml::logreg::train(store, features, {label, max_iterations, tolerance, l2});
coefficients = model.coefficients;
iterations = model.iterations;
converged = model.converged;
#plcuda_end
$$;
COMMENT ON FUNCTION plcuda_ml.logreg_train IS 'fit a logistic regression to the rows of a store';

CREATE FUNCTION plcuda_ml.logreg_predict(coefficients float8[], features float8[]) RETURNS float8
LANGUAGE plcuda IMMUTABLE STRICT PARALLEL SAFE AS $$
#plcuda_concurrent
#plcuda_decl
#include <plcuda_ml/reports.h>
#plcuda_begin
using namespace plcuda_ml;
if (coefficients.size() != features.size() + 1) {
  plcuda::error(bad_argument().hint("The intercept comes first."),
                "%zu features need %zu coefficients, not %zu", features.size(),
                features.size() + 1, coefficients.size());
}
require_finite("coefficients", coefficients);
if (features.has_nulls()) return plcuda::null;
require_finite("features", features);

double log_odds = coefficients[0];
for (size_t j = 0; j < features.size(); ++j) log_odds += coefficients[j + 1] * features[j];
if (std::isnan(log_odds)) plcuda::error(plcuda::error_code("22003"), "the features are too large");
return 1 / (1 + exp(-log_odds));
#plcuda_end
$$;
COMMENT ON FUNCTION plcuda_ml.logreg_predict IS 'the probability that the label is true';

