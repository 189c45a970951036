"""C's number types, with exact rounding and awkward values to try."""

import itertools
import math
import random
import struct
from dataclasses import dataclass
from fractions import Fraction

INF, NAN = math.inf, math.nan
MODES = {"rn": round, "rz": math.trunc, "ru": math.ceil, "rd": math.floor}


@dataclass(frozen=True)
class Integer:
    name: str
    short_name: str
    bits: int
    signed: bool

    def wrap(self, x):
        x %= 2**self.bits
        return x - 2**self.bits if self.signed and x >> (self.bits - 1) else x

    def encode(self, x):
        return x % 2**self.bits

    def convert(self, x, mode, source):
        """The PTX instruction cvt."""
        if math.isnan(x):
            return self.wrap(2 ** (self.bits - 1)) if self.bits == 64 or source is DOUBLE else 0
        least = -(2 ** (self.bits - 1)) if self.signed else 0
        whole = x if math.isinf(x) else MODES[mode](x)
        return max(least, min(whole, least + 2**self.bits - 1))

    @property
    def edges(self):
        top = 2 ** (self.bits - 1)
        values = [0, 1, -1, 2, 31, 32, 33, top, top - 1, top + 1, 0x800000, 0x0123456789ABCDEF]
        return [self.wrap(x) for x in values]

    @property
    def samples(self):
        """Includes the ties of each floating type, and their neighbours."""
        ties = [2**digits + k for digits in (11, 24, 53) for k in (1, 3)]
        values = [
            *ties,
            *(4 * x + k for x in ties for k in (-1, 1)),
            65519,
            65520,
            2**62 + 2**38 + 1,
        ]
        return self.edges + [self.wrap(sign * x) for x in values for sign in (1, -1)]


@dataclass(frozen=True)
class Floating:
    name: str
    short_name: str
    code: str
    digits: int
    max_exponent: int

    @property
    def tiny(self):
        return 2.0 ** (2 - self.max_exponent - self.digits)

    @property
    def huge(self):
        return (2 - self.epsilon) * 2.0**self.max_exponent

    @property
    def epsilon(self):
        return 2.0 ** (1 - self.digits)

    def encode(self, x):
        return int.from_bytes(struct.pack("<" + self.code, x), "little")

    def decode(self, bits):
        return struct.unpack_from("<" + self.code, (bits % 2**64).to_bytes(8, "little"))[0]

    def round(self, x, mode="rn"):
        if (isinstance(x, float) and not math.isfinite(x)) or x == 0:
            return float(x)
        x = Fraction(x)
        exponent = x.numerator.bit_length() - x.denominator.bit_length()
        exponent -= abs(x) < Fraction(2) ** exponent
        unit = max(Fraction(2) ** (exponent + 1 - self.digits), Fraction(self.tiny))
        magnitude = abs(MODES[mode](x / unit) * unit)
        if magnitude > self.huge:
            magnitude = INF if mode in ("rn", "ru" if x > 0 else "rd") else self.huge
        return float(magnitude) if x > 0 else -float(magnitude)

    def both_signs(self, *values):
        return [self.round(sign * float(x)) for x in values for sign in (1, -1)]

    @property
    def edges(self):
        values = [0, 1, 3, 0.1, 1 + self.epsilon, self.epsilon / 2, self.tiny, self.huge, INF]
        return [*self.both_signs(*values), NAN]

    @property
    def samples(self):
        """Includes the limits and ties of the narrower types."""
        limits = [2.0**bits + k for bits in (7, 8, 15, 16, 31, 32, 63, 64) for k in (-0.5, 0)]
        ties = [1 + k * 2.0**-digits for digits in (11, 24) for k in (1, 1 + 2.0**-20, 3)]
        small = [k * 2.0**exponent for exponent in (-25, -150) for k in (1, 1.5, 3)]
        return self.edges + self.both_signs(0.5, 1.5, 2.5, 65519, 65520, *limits, *ties, *small)

    def tuples(self, count):
        """Edge values together, then values of every size, then values of about the same size."""
        edges = self.edges if count < 3 else self.edges[::3] + self.edges[1:4]
        draw = random.Random(count)
        spread = [self.decode(draw.getrandbits(64)) for _ in range(60 * count)]
        close = [self.round(draw.uniform(-4, 4)) for _ in range(60 * count)]
        drawn = spread + close
        return [
            *itertools.product(edges, repeat=count),
            *(tuple(drawn[i : i + count]) for i in range(0, len(drawn), count)),
        ]


CHAR, UCHAR = Integer("signed char", "char", 8, True), Integer("unsigned char", "uchar", 8, False)
SHORT, USHORT = Integer("short", "short", 16, True), Integer("unsigned short", "ushort", 16, False)
INT, UINT = Integer("int", "int", 32, True), Integer("unsigned", "uint", 32, False)
LONG, ULONG = Integer("long", "long", 64, True), Integer("unsigned long", "ulong", 64, False)
LL, ULL = Integer("long long", "ll", 64, True), Integer("unsigned long long", "ull", 64, False)
HALF = Floating("__half", "half", "e", 11, 15)
FLOAT = Floating("float", "float", "f", 24, 127)
DOUBLE = Floating("double", "double", "d", 53, 1023)
