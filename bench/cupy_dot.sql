-- PL/Python + CuPy's routes to a dot product, for time_dot() in dot_routes.sql.

CREATE EXTENSION IF NOT EXISTS plpython3u;

CREATE FUNCTION cupy_dot_lists(x real[], y real[]) RETURNS float8 LANGUAGE plpython3u AS $$
import cupy
return float(cupy.dot(cupy.asarray(x, "f4"), cupy.asarray(y, "f4")))
$$;

-- array_send gives a length and a big-endian value for each element. The GPU unpacks them.
CREATE FUNCTION cupy_dot_sent(x bytea, y bytea) RETURNS float8 LANGUAGE plpython3u AS $$
import cupy, numpy
if not SD:
    SD["swap"] = cupy.ElementwiseKernel(
        "uint32 word", "float32 value", "value = __uint_as_float(__byte_perm(word, 0, 0x0123))")
def unpack(sent):
    return SD["swap"](cupy.asarray(numpy.frombuffer(sent, "u4", offset=20))[1::2])
return float(cupy.dot(unpack(x), unpack(y)))
$$;

-- No supported route: declaring a built-in function with a false type exposes an array's memory.
CREATE FUNCTION array_memory(real[]) RETURNS bytea LANGUAGE internal STRICT AS 'byteasend';
CREATE FUNCTION cupy_dot_memory(x bytea, y bytea) RETURNS float8 LANGUAGE plpython3u AS $$
import cupy, numpy
def unpack(memory):
    return cupy.asarray(numpy.frombuffer(memory, "f4", offset=20))
return float(cupy.dot(unpack(x), unpack(y)))
$$;
