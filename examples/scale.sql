-- An array in, an array out, and one thread for each element.
CREATE FUNCTION scale(x real[], factor real) RETURNS real[] LANGUAGE plcuda STRICT AS $$
#plcuda_begin
  auto in  = x.device();
  auto out = plcuda::make_array<float>(in.size());
  auto o   = out.device();
  plcuda::for_each(in.size(), [=] __device__ (size_t i) { o[i] = in[i] * factor; });
  return out;
#plcuda_end
$$;

SELECT scale('{1,2,3}', 10);  -- {10,20,30}
SELECT scale('{}', 10);       -- {}
