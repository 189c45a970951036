-- A matrix product by cuBLAS, which wants its matrices column by column. It needs a GPU.
CREATE FUNCTION matrix_product(a real[], b real[]) RETURNS real[] LANGUAGE plcuda STRICT AS $$
#plcuda_matrix_order column
#plcuda_begin
  if (a.empty() || a.width() != b.height())
    plcuda::error("cannot multiply %zu x %zu by %zu x %zu",
                  a.height(), a.width(), b.height(), b.width());
  const int m = a.height(), k = a.width(), n = b.width();
  auto c = plcuda::make_matrix<float>(m, n);
  const float one = 1, zero = 0;
  plcuda::check(cublasSgemm(plcuda::cublas(), CUBLAS_OP_N, CUBLAS_OP_N, m, n, k,
                            &one, a.device().data(), m, b.device().data(), k,
                            &zero, c.device().data(), m));
  return c;
#plcuda_end
$$;

SELECT matrix_product('{{1,2,3},{4,5,6}}', '{{1,0},{0,1},{1,1}}');  -- {{4,5},{10,11}}
SELECT matrix_product('{{1,2,3},{4,5,6}}', '{1,1,1}');              -- {6,15}
