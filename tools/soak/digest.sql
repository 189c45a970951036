-- One function serves every kind of call, since each compile takes seconds. It is made twice: for
-- private workers, and for the shared one.
CREATE FUNCTION @name@(
  store reggstore DEFAULT NULL, x bigint[] DEFAULT '{}', rounds int DEFAULT 0,
  pause_ms int DEFAULT 0, device_bytes bigint DEFAULT 0, host_bytes bigint DEFAULT 0)
RETURNS bigint LANGUAGE plcuda STABLE AS $$
@directive@
#plcuda_decl
#include <unistd.h>
#include <new>
#plcuda_begin
// Neither block is freed: that is up to the worker.
void* volatile on_host = malloc(host_bytes + 1);
void* on_device = nullptr;
if (!on_host) throw std::bad_alloc();
if (device_bytes) plcuda::check(cudaMalloc(&on_device, device_bytes));
if (pause_ms) usleep(pause_ms * 1000);

int64_t total = 0;
if (!plcuda::is_null(store) && store.rows()) {
  const auto id = store.column<int64_t>("id");
  const auto amount = store.column<int64_t>("amount", plcuda::allow_nulls);
  const auto note = store.strings("note", plcuda::allow_nulls);
  total = plcuda::reduce(store.rows(), total, [=] __device__ (size_t i) -> int64_t {
    const int64_t letter = note.is_null(i) || note[i].empty() ? 0 : note[i].back();
    return id[i] * amount[i] % @modulus@ + letter;
  });
}
if (!x.empty()) {
  const auto values = x.device();
  const int steps = rounds;
  total = plcuda::reduce(values.size(), total, [=] __device__ (size_t i) -> int64_t {
    int64_t value = values[i];
    for (int step = 0; step < steps; ++step) value = value * @factor@ % @modulus@;
    return value;
  });
}
return total;
#plcuda_end
$$;
