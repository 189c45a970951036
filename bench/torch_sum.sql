CREATE EXTENSION plpython3u;

-- It keeps x and y of `repeats` times the table `period` on the device. False without PyTorch.
CREATE FUNCTION load_tensors(device text, repeats int) RETURNS bool LANGUAGE plpython3u AS $$
try:
    import torch
except ImportError:
    return False
rows = plpy.execute("SELECT x, y FROM period")
GD["tensors"] = [
    torch.tensor([row[name] for row in rows], dtype=torch.float32, device=device).repeat(repeats)
    for name in "xy"
]
GD["forms"] = {
    "where": lambda x, y: torch.where(x > 0.5, x * y, 0).sum(),
    "mask": lambda x, y: (x * y)[x > 0.5].sum(),
    "dot": lambda x, y: torch.dot(torch.nn.functional.threshold(x, 0.5, 0), y),
}
if device == "cuda":
    GD["forms"]["compiled"] = torch.compile(GD["forms"]["where"])
return True
$$;

-- Timed in here, so PyTorch pays nothing for the statement.
CREATE FUNCTION time_torch(form text, OUT seconds float8, OUT total float8) LANGUAGE plpython3u AS $$
import time
start = time.perf_counter()
total = GD["forms"][form](*GD["tensors"]).item()
return time.perf_counter() - start, total
$$;
