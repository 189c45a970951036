"""CUDA's intrinsics, maths functions, halves and vector types give the same values on any device.

A check is a C++ expression in a, b, c and d, the inputs to try, and a Python function that gives
the expected value. The inputs arrive at run time, so that no compiler can fold them.
"""

import itertools
import math
import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import partial
from statistics import NormalDist

import numpy as np
import pytest
from number_types import (
    CHAR,
    DOUBLE,
    FLOAT,
    HALF,
    INF,
    INT,
    LL,
    LONG,
    MODES,
    NAN,
    SHORT,
    UCHAR,
    UINT,
    ULL,
    ULONG,
    USHORT,
    Floating,
    Integer,
)


@dataclass
class Check:
    expression: str
    types: list
    expect: Callable
    inputs: list | None = None
    relative: float = 0
    absolute: float = 0

    def __post_init__(self):
        if self.inputs is None:
            if self.types and all(isinstance(t, Floating) for t in self.types):
                self.inputs = self.types[0].tuples(len(self.types))
            else:
                self.inputs = itertools.product(*(t.edges for t in self.types))
        self.inputs = [row if isinstance(row, tuple) else (row,) for row in self.inputs]

    def accepts(self, found, expected):
        if math.isnan(found) or math.isnan(expected):
            return math.isnan(found) and math.isnan(expected)
        if self.relative:
            return math.isclose(found, expected, rel_tol=self.relative, abs_tol=self.absolute)
        return found == expected and math.copysign(1, found) == math.copysign(1, expected)


def call(name, types, expect, inputs=None, **tolerance):
    return Check(f"{name}({', '.join('abcd'[: len(types)])})", types, expect, inputs, **tolerance)


def constant(expression, value):
    return Check(expression, [], lambda: value)


DECLARATIONS = """
#include <cuda_fp16.h>
#include <math_constants.h>
#include <type_traits>
using namespace std;  // Must not make min and max ambiguous.

struct Question { unsigned long long check, words[4]; };
struct Answer { unsigned long long kind, word; };

template <class T> __device__ T as(unsigned long long word) {
  T value;
  memcpy((void*)&value, &word, sizeof value);
  return value;
}
template <class T> __device__ Answer answer(T x) {
  if constexpr (is_same_v<T, __half>) return {'e', __half_as_ushort(x)};
  else if constexpr (is_same_v<T, float>) return {'f', __float_as_uint(x)};
  else if constexpr (is_same_v<T, double>) return {'d', 0ULL + __double_as_longlong(x)};
  else return {is_signed_v<T> ? 'q' + 0ULL : 'Q' + 0ULL, (unsigned long long)x};
}
__device__ Answer evaluate(Question);
__global__ void evaluate_all(const Question* questions, Answer* answers, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) answers[i] = evaluate(questions[i]);
}
"""

BODY = """
const int count = (VARSIZE(arg1) - VARHDRSZ) / sizeof(Question);
Question* questions;
Answer* answers;
cudaMallocManaged(&questions, count * sizeof(Question));
cudaMallocManaged(&answers, count * sizeof(Answer));
memcpy(questions, VARDATA(arg1), count * sizeof(Question));
evaluate_all<<<(count + 63) / 64, 64>>>(questions, answers, count);
if (cudaGetLastError() || cudaDeviceSynchronize()) EEXIT("the kernel failed");
varlena* result = (varlena*)malloc(VARHDRSZ + count * sizeof(Answer));
SET_VARSIZE(result, VARHDRSZ + count * sizeof(Answer));
memcpy(VARDATA(result), answers, count * sizeof(Answer));
return result;
"""


def source(checks):
    lines = ["__device__ Answer evaluate(Question q) {", "switch (q.check) {"]
    for number, check in enumerate(checks):
        variables = "".join(
            f"auto {'abcd'[i]} = as<{t.name}>(q.words[{i}]); " for i, t in enumerate(check.types)
        )
        lines.append(f"case {number}: {{ {variables}return answer({check.expression}); }}")
    return DECLARATIONS + "\n".join([*lines, "}", "return {};", "}"])


def verify(device, checks):
    """Fails with every expression that is wrong, and the first few inputs for which each is."""
    device.define("evaluate(bytea) RETURNS bytea", BODY, source(checks))
    questions = b"".join(
        struct.pack(
            "<5Q",
            number,
            *(t.encode(x) for t, x in zip(check.types, row, strict=True)),
            *[0] * (4 - len(row)),
        )
        for number, check in enumerate(checks)
        for row in check.inputs
    )
    answers = struct.iter_unpack("<Q8s", device.value("SELECT evaluate(%s)", questions))
    report = []
    for check in checks:
        wrong = []
        for row in check.inputs:
            kind, word = next(answers)
            (found,) = struct.unpack_from("<" + chr(kind), word)
            with np.errstate(all="ignore"):
                expected = check.expect(*row)
            if not check.accepts(found, expected):
                wrong.append(f"    {row} gave {found!r}, not {expected!r}")
        if wrong:
            types = ", ".join(t.name for t in check.types)
            report += [f"{check.expression} of ({types}): {len(wrong)} wrong", *wrong[:8]]
    if report:
        pytest.fail("\n".join(report), pytrace=False)


def binary(x, bits):
    return f"{x % 2**bits:0{bits}b}"


def nth_set_bit(mask, base, offset):
    positions = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
    found = [position for position in positions if mask >> position & 1]
    index = max(abs(offset) - 1, 0)
    return found[index] if index < len(found) else 2**32 - 1


def byte_perm(x, y, selectors):
    source = struct.pack("<II", x, y)
    return int.from_bytes([source[int(digit, 16) % 8] for digit in f"{selectors:08x}"[4:]], "big")


def funnel_shift(left, limit, low, high, shift):
    bits = binary(high, 32) + binary(low, 32)
    start = limit(shift) if left else 32 - limit(shift)
    return int(bits[start : start + 32], 2)


def dot_product(t, a_code, first_byte, a, b, c):
    case = str.lower if t.signed else str.upper
    xs = struct.unpack("<" + case(a_code), struct.pack("<" + case("i"), a))
    ys = struct.unpack("<" + case("4b"), struct.pack("<" + case("i"), b))[first_byte:]
    return t.wrap(sum(x * y for x, y in zip(xs, ys, strict=False)) + c)


def bit_checks():
    for suffix, s, u in [("", INT, UINT), ("ll", LL, ULL)]:
        n = s.bits
        yield call(f"__popc{suffix}", [u], int.bit_count)
        yield call(f"__clz{suffix}", [s], lambda x, n=n: (binary(x, n) + "1").find("1"))
        yield call(f"__ffs{suffix}", [s], lambda x, n=n: binary(x, n)[::-1].find("1") + 1)
        yield call(f"__brev{suffix}", [u], lambda x, n=n: int(binary(x, n)[::-1], 2))
    yield call("__byte_perm", [UINT] * 3, byte_perm)
    searches = itertools.product(UINT.edges, [0, 1, 15, 31], [0, 1, -1, 2, -2, 9, -9, 32, -32])
    yield call("__fns", [UINT, UINT, INT], nth_set_bit, searches)
    for side, (suffix, limit) in itertools.product(
        "lr", [("", lambda n: n % 32), ("c", partial(min, 32))]
    ):
        yield call(
            f"__funnelshift_{side}{suffix}", [UINT] * 3, partial(funnel_shift, side == "l", limit)
        )
    for u, t, wide in [("", INT, LL), ("u", UINT, ULL)]:
        low = Integer("", "", 24, t.signed).wrap
        yield call(f"__{u}mul24", [t, t], lambda x, y, t=t, low=low: t.wrap(low(x) * low(y)))
        yield call(f"__{u}mulhi", [t, t], lambda x, y: x * y >> 32)
        yield call(f"__{u}mul64hi", [wide, wide], lambda x, y: x * y >> 64)
        yield call(f"__{u}sad", [t, t, UINT], lambda x, y, z: UINT.wrap(abs(x - y) + z))
        yield call(f"__{u}hadd", [t, t], lambda x, y: (x + y) // 2)
        yield call(f"__{u}rhadd", [t, t], lambda x, y: (x + y + 1) // 2)
        for name, packed, code, first in [
            ("__dp4a", "char4", "4b", 0),
            ("__dp2a_lo", "short2", "2h", 0),
            ("__dp2a_hi", "short2", "2h", 2),
        ]:
            expect = partial(dot_product, t, code, first)
            yield call(name, [t] * 3, expect)
            yield Check(f"{name}(as<{u}{packed}>(a), as<{u}char4>(b), c)", [t] * 3, expect)
    for floating, integer, name in [
        (FLOAT, INT, "int"),
        (FLOAT, UINT, "uint"),
        (DOUBLE, LL, "longlong"),
        (HALF, SHORT, "short"),
        (HALF, USHORT, "ushort"),
    ]:
        yield call(f"__{name}_as_{floating.short_name}", [integer], floating.decode)
        yield call(
            f"__{floating.short_name}_as_{name}",
            [floating],
            lambda x, f=floating, i=integer: i.wrap(f.encode(x)),
            floating.edges,
        )
    yield call("__double2hiint", [DOUBLE], lambda x: INT.wrap(DOUBLE.encode(x) >> 32))
    yield call("__double2loint", [DOUBLE], lambda x: INT.wrap(DOUBLE.encode(x)))
    yield call("__hiloint2double", [INT, INT], lambda x, y: DOUBLE.decode(x << 32 | y % 2**32))


def vector_checks():
    sizes = {"char": 1, "short": 2, "int": 4, "long": 8, "longlong": 8}
    sizes |= {f"u{name}": size for name, size in sizes.items()} | {"float": 4, "double": 8}
    for (name, size), count in itertools.product(sizes.items(), [1, 2, 3, 4]):
        alignment = size if count % 2 else min(size * count, 16)
        yield constant(f"sizeof({name}{count})", size * count)
        yield constant(f"alignof({name}{count})", alignment)
        last = f"make_{name}{count}({', '.join('1234'[:count])}).{'xyzw'[count - 1]}"
        yield constant(last, count)
    yield constant("make_char1(-1).x", -1)
    yield constant("dim3(5).x * 100 + dim3(5).y * 10 + dim3(5).z", 511)
    yield constant("uint3(dim3(make_uint3(1, 2, 3))).z", 3)
    yield constant("sizeof(half) * 100 + sizeof(half2) * 10 + alignof(half2)", 244)


def conversion_checks():
    def conversion(source, target, mode):
        if isinstance(target, Integer):
            expect = partial(target.convert, mode=mode, source=source)
        else:
            expect = partial(target.round, mode=mode)
        name = f"__{source.short_name}2{target.short_name}_{mode}"
        return call(name, [source], expect, source.samples)

    pairs = [(DOUBLE, FLOAT), (FLOAT, HALF), (LL, DOUBLE), (ULL, DOUBLE)]
    for t in (INT, UINT, LL, ULL):
        pairs += [(FLOAT, t), (DOUBLE, t), (t, FLOAT)]
    for t in (SHORT, USHORT, INT, UINT, LL, ULL):
        pairs += [(HALF, t), (t, HALF)]
    for (source, target), mode in itertools.product(pairs, MODES):
        yield conversion(source, target, mode)
    for t in (INT, UINT):
        yield conversion(t, DOUBLE, "rn")
    for t in (CHAR, UCHAR):
        yield conversion(HALF, t, "rz")
    for name, t in [
        ("__float2half", FLOAT),
        ("__double2half", DOUBLE),
        ("half", FLOAT),
        ("half", INT),
        ("half", ULL),
    ]:
        yield call(name, [t], HALF.round, t.samples)
    for name in ("__half2float", "float", "double"):
        yield call(name, [HALF], float)
    yield call("int", [HALF], partial(INT.convert, mode="rz", source=HALF), HALF.samples)
    yield call("bool", [HALF], bool)


def fused(t, mode, x, y, z):
    if not all(map(math.isfinite, (x, y, z))):
        return z if math.isfinite(x) and math.isfinite(y) else x * y + z
    if exact := Fraction(x) * Fraction(y) + Fraction(z):
        return t.round(exact, mode)
    if math.copysign(1, x) * math.copysign(1, y) == math.copysign(1, z):
        return z
    return -0.0 if mode == "rd" else 0.0


def added(t, mode, x, y):
    return fused(t, mode, x, 1.0, y)


def subtracted(t, mode, x, y):
    return fused(t, mode, x, 1.0, -y)


def scaled(operation, t, mode, x, y):
    if all(math.isfinite(v) and v for v in (x, y)):
        return t.round(operation(Fraction(x), Fraction(y)), mode)
    return float(operation(np.float64(x), y))


multiplied, divided = partial(scaled, operator.mul), partial(scaled, operator.truediv)


def root(t, mode, x, power=1):
    if not 0 < x < INF:
        return float(np.sqrt(x) ** power)
    square = Fraction(x) ** power * 4**1200
    floor = math.isqrt(int(square))
    return t.round(Fraction(2 * floor + (floor**2 != square), 2**1201), mode)


def extreme(choose, x, y):
    numbers = [v for v in (x, y) if not math.isnan(v)]
    return choose(numbers, key=lambda v: (v, math.copysign(1, v)), default=NAN)


def saturated(x):
    return min(x, 1.0) if x > 0 else 0.0


def arithmetic_checks():
    for (t, p, fma), mode in itertools.product([(FLOAT, "f", "fmaf"), (DOUBLE, "d", "fma")], MODES):
        for name, expect in [
            ("add", added),
            ("sub", subtracted),
            ("mul", multiplied),
            ("div", divided),
        ]:
            yield call(f"__{p}{name}_{mode}", [t, t], partial(expect, t, mode))
        yield call(f"__{p}rcp_{mode}", [t], partial(divided, t, mode, 1.0))
        yield call(f"__{p}sqrt_{mode}", [t], partial(root, t, mode))
        yield call(f"__{fma}_{mode}", [t] * 3, partial(fused, t, mode))
        yield constant(f"__{p}div_{mode}(1, 3)", t.round(Fraction(1, 3), mode))
    for t, p in [(FLOAT, "f"), (DOUBLE, "d")]:
        yield Check(
            f"__{p}mul_rn(a, b) + c",  # Must not become an fma.
            [t] * 3,
            lambda x, y, z, t=t: added(t, "rn", multiplied(t, "rn", x, y), z),
        )
    yield call("__frsqrt_rn", [FLOAT], partial(root, FLOAT, "rn", power=-1))
    yield call("__saturatef", [FLOAT], saturated)
    yield call("fdividef", [FLOAT, FLOAT], partial(divided, FLOAT, "rn"))
    for name, choose in [("min", min), ("max", max)]:
        for s, u in [(INT, UINT), (LONG, ULONG), (LL, ULL)]:
            yield call(name, [s, s], choose)
            for types in ([u, u], [s, u], [u, s]):
                yield call(name, types, lambda x, y, u=u, f=choose: f(u.wrap(x), u.wrap(y)))
        for prefix, t in [("u", UINT), ("ll", LL), ("ull", ULL)]:
            yield call(prefix + name, [t, t], choose)
        for s, t in itertools.product([FLOAT, DOUBLE], repeat=2):
            yield call(name, [s, t], partial(extreme, choose), itertools.product(s.edges, t.edges))


def erfcx(x):
    if math.isinf(x) or math.isnan(x):
        return 0.0 if x > 0 else -x
    with localcontext(prec=40):
        if x < 2:
            return float((Decimal(x) ** 2).exp() * Decimal(math.erfc(x)))
        fraction = Decimal(x)  # Laplace's continued fraction.
        for k in range(400, 0, -1):
            fraction = Decimal(x) + k / (2 * fraction)
        return float(1 / fraction) / math.sqrt(math.pi)


def normcdf(x):
    if not -50 < x < -1:
        return math.erfc(-x / math.sqrt(2)) / 2
    return erfcx(-x / math.sqrt(2)) * float((Decimal(x) ** 2 / -2).exp()) / 2


def normcdfinv(p):
    return NormalDist().inv_cdf(p) if 0 < p < 1 else {0: -INF, 1: INF}.get(p, NAN)


def erfcinv(y):
    return -normcdfinv(y / 2) / math.sqrt(2)


def erfinv(y):
    if abs(y) < 1e-9:
        return y * math.sqrt(math.pi) / 2
    return math.copysign(erfcinv(1 - abs(y)), y)


def sinpi(x, shift=0):
    if not math.isfinite(x):
        return NAN
    whole = round(Fraction(x) + shift)
    return (-1) ** (whole % 2) * math.sin(math.pi * float(Fraction(x) + shift - whole))


cospi = partial(sinpi, shift=Fraction(1, 2))


def through_pointers(function, t, chosen):
    return f"[&] {{ {t.name} sine, cosine; {function}(a, &sine, &cosine); return {chosen}; }}()"


def maths_checks():
    for t, f in [(FLOAT, "f"), (DOUBLE, "")]:
        close = {"relative": 16 * t.epsilon, "absolute": 4 * t.tiny}
        reals = [*t.both_signs(0, 1e-20, 0.1, 0.25, 0.5, 0.7, 1, 1.5, 2, 3.3, 9, INF), NAN]
        large = [t.round(x) for x in (12.3, 25.9, 26.1, 1000.75, 1e30)]
        shares = [t.round(x) for x in (0, 1e-37, 1e-10, 0.125, 0.3, 0.5, 0.75, 1 - t.epsilon, 1)]
        shares += [-1.5, 2.5, NAN]
        for name, expect, inputs in [
            ("rsqrt", lambda x: 1 / np.sqrt(x), reals + large),
            ("rcbrt", lambda x: 1 / np.cbrt(x), reals + large),
            ("exp10", partial(np.power, 10.0), reals),
            ("sinpi", sinpi, reals + large),
            ("cospi", cospi, reals + large),
            ("erfcx", erfcx, reals + large),
            ("normcdf", normcdf, reals + t.both_signs(12.3, 36.7, 1e30)),
            ("normcdfinv", normcdfinv, shares),
            ("erfinv", erfinv, shares + [-x for x in shares]),
            ("erfcinv", erfcinv, shares + [t.round(2 - x) for x in shares]),
        ]:
            for spelling in dict.fromkeys([name + f, name]):
                yield call(spelling, [t], expect, inputs, **close)
        for name, chosen, expect in [
            ("sincospi" + f, "sine", sinpi),
            ("sincospi", "cosine", cospi),
            ("sincos", "sine", np.sin),
        ]:
            yield Check(through_pointers(name, t, chosen), [t], expect, reals, **close)
        sides = [0.0, -3.0, t.round(0.1), t.round(t.huge / 64), t.round(64 / t.huge), INF, NAN]
        for name, count in [("hypot", 2), ("norm3d", 3), ("norm4d", 4)]:
            inputs = list(itertools.combinations_with_replacement(sides, count))
            yield call(name + f, [t] * count, math.hypot, inputs, **close)
            yield call(
                f"r{name}{f}", [t] * count, lambda *v: np.divide(1, math.hypot(*v)), inputs, **close
            )

    rough = {"relative": 1e-5, "absolute": 1e-5}
    angles = [*FLOAT.both_signs(0, 0.1, 1, 2.5, INF), NAN]
    for name in ("exp", "log", "log2", "log10", "sin", "cos", "tan"):
        yield call(f"__{name}f", [FLOAT], getattr(np, name), angles, **rough)
    yield call("__exp10f", [FLOAT], partial(np.power, 10.0), angles, **rough)
    for chosen, expect in [("sine", np.sin), ("cosine", np.cos)]:
        yield Check(through_pointers("__sincosf", FLOAT, chosen), [FLOAT], expect, angles, **rough)
    powers = {(2, 10): 1024, (9, -0.5): 1 / 3, (0, 2): 0, (-2, 2): NAN}
    yield call("__powf", [FLOAT] * 2, lambda *row: powers[row], powers, **rough)
    quotients = {(1, 3): 1 / 3, (-1, 0): -INF, (2.0**127, 2.0**127): 0, (INF, 2.0**127): NAN}
    yield call("__fdividef", [FLOAT] * 2, lambda *row: quotients[row], quotients, **rough)


def constant_checks():
    pi, log, sqrt = math.pi, math.log, math.sqrt
    shared = {"PI": pi, "PIO2": pi / 2, "PIO4": pi / 4, "3PIO4": 3 * pi / 4, "2_OVER_PI": 2 / pi}
    shared |= {"SQRT_TWO": sqrt(2), "SQRT_HALF": sqrt(0.5), "THIRD": 1 / 3, "LNPI": log(pi)}
    shared |= {"L2E": math.log2(math.e), "L2T": math.log2(10), "LG2": math.log10(2)}
    shared |= {"LGE": math.log10(math.e), "LN2": log(2), "LNT": log(10), "TWO_TO_23": 2**23}
    limits = {"INF": INF, "NAN": NAN, "ZERO": 0.0, "NEG_ZERO": -0.0, "ONE": 1.0}
    for t, suffix in [(DOUBLE, ""), (FLOAT, "_F"), (HALF, "_FP16")]:
        for name, value in (limits | {"MIN_DENORM": t.tiny}).items():
            yield constant(f"CUDART_{name}{suffix}", value)
        if t is not DOUBLE:
            yield constant(f"CUDART_MAX_NORMAL{suffix}", t.huge)
        if t is not HALF:
            for name, value in shared.items():
                yield Check(f"CUDART_{name}{suffix}", [], partial(float, value), relative=t.epsilon)


def half_checks():
    one, two, three = [HALF], [HALF] * 2, [HALF] * 3

    def with_pair(name, pair_name, types, expect, inputs=None, **tolerance):
        """The function, and its half2 form with the inputs in either half."""
        yield call(name, types, expect, inputs, **tolerance)
        for half, layout in [("x", "half2({}, half(2))"), ("y", "half2(half(2), {})")]:
            arguments = ", ".join(layout.format(v) for v in "abc"[: len(types)])
            yield Check(f"{pair_name}({arguments}).{half}", types, expect, inputs, **tolerance)

    for name, symbol, exact in [
        ("add", "+", added),
        ("sub", "-", subtracted),
        ("mul", "*", multiplied),
        ("div", "/", divided),
    ]:
        expect = partial(exact, HALF, "rn")
        yield from with_pair(
            f"__h{name}", "__h2div" if name == "div" else f"__h{name}2", two, expect
        )
        yield Check(f"a {symbol} b", two, expect)
        yield Check(f"(a {symbol}= b, a)", two, expect)
        yield Check(f"(half2(b, a) {symbol} half2(a, b)).y", two, expect)
        if name != "div":
            yield call(f"__h{name}_rn", two, expect)
            yield call(f"__h{name}_sat", two, lambda x, y, f=expect: saturated(f(x, y)))
    fma = partial(fused, HALF, "rn")
    yield from with_pair("__hfma", "__hfma2", three, fma)
    yield call("__hfma_sat", three, lambda *v: saturated(fma(*v)))
    yield call("__hfma_relu", three, lambda *v: np.maximum(fma(*v), 0), relative=1e-9)
    for name, choose in [("min", min), ("max", max)]:
        expect = partial(extreme, choose)
        yield from with_pair(f"__h{name}", f"__h{name}2", two, expect)
        yield call(
            f"__h{name}_nan", two, lambda x, y, f=expect: NAN if np.isnan([x, y]).any() else f(x, y)
        )
    yield from with_pair("__hneg", "__hneg2", one, operator.neg)
    yield from with_pair("__habs", "__habs2", one, abs)
    yield from with_pair("__hisnan", "__hisnan2", one, math.isnan)
    yield call("__hisinf", one, lambda x: (x == INF) - (x == -INF))
    yield Check("-a", one, operator.neg)
    yield Check("++a", one, partial(added, HALF, "rn", 1.0))
    yield Check("a--", one, float)
    yield Check("[&] { volatile half v; v = a; return half(v); }()", one, float)
    for name in ("ceil", "floor", "trunc", "rint"):
        yield from with_pair(f"h{name}", f"h2{name}", one, getattr(np, name), HALF.samples)
    functions = {"rcp": np.reciprocal, "rsqrt": lambda x: 1 / np.sqrt(x), "exp10": lambda x: 10**x}
    for name in ("sqrt", "exp", "exp2", "log", "log2", "log10", "sin", "cos", *functions):
        expect = functions.get(name) or getattr(np, name)
        inputs = HALF.both_signs(0, 0.1, 1, 2.5)
        yield from with_pair(
            f"h{name}", f"h2{name}", one, expect, inputs, relative=2 * HALF.epsilon
        )

    for name, symbol in {
        "eq": "==",
        "ne": "!=",
        "lt": "<",
        "le": "<=",
        "gt": ">",
        "ge": ">=",
    }.items():
        compare = getattr(operator, name)
        yield Check(f"a {symbol} b", two, compare)
        yield Check(
            f"half2(a, a) {symbol} half2(b, a)", two, lambda x, y, f=compare: f(x, y) and f(x, x)
        )
        for u in ("", "u"):

            def expect(x, y, u=u, compare=compare):
                return u == "u" if math.isnan(x) or math.isnan(y) else compare(x, y)

            yield from with_pair(f"__h{name}{u}", f"__h{name}{u}2", two, expect)
            yield Check(
                f"__h{name}{u}2_mask(half2(a, b), half2(b, a))",
                two,
                lambda x, y, f=expect: 0xFFFF * f(x, y) + 0xFFFF0000 * f(y, x),
            )

    p, q = "__floats2half2_rn(1, 2)", "make_half2(half(3), half(4))"
    for expression, (low, high) in {
        p: (1, 2),
        q: (3, 4),
        "__float2half2_rn(5)": (5, 5),
        "__float22half2_rn(make_float2(5, 6))": (5, 6),
        "__half2half2(half(5))": (5, 5),
        f"__halves2half2(__high2half({p}), __low2half({q}))": (2, 3),
        f"__low2half2({p})": (1, 1),
        f"__high2half2({p})": (2, 2),
        f"__lowhigh2highlow({p})": (2, 1),
        f"__lows2half2({p}, {q})": (1, 3),
        f"__highs2half2({p}, {q})": (2, 4),
    }.items():
        yield constant(
            f"__low2float({expression}) * 10 + __high2float({expression})", low * 10 + high
        )
    yield constant(f"__half22float2({p}).y", 2)


def test_exact_operations(device):
    verify(device, [*bit_checks(), *vector_checks(), *conversion_checks(), *arithmetic_checks()])


def test_maths_constants_and_halves(device):
    verify(device, [*maths_checks(), *constant_checks(), *half_checks()])
