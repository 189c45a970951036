"""Draws docs/mandelbrot.png: tools/python -m tools.with_cluster python3 tools/draw_mandelbrot.py"""

import math
import re
import struct
import subprocess
import zlib
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
SIZE = 1024
MOST = 255  # So that a point's steps are an index into the palette.
GRADIENT = [(8, 16, 56), (24, 72, 160), (120, 190, 235), (255, 250, 225), (250, 160, 30)]


def escape_steps() -> bytes:
    script = (
        f"BEGIN;\n\\o /dev/null\n{(PROJECT / 'examples/mandelbrot.sql').read_text()}\\o\n"
        f"SELECT picture FROM mandelbrot_adaptive({SIZE}, {MOST});\nROLLBACK;\n"
    )
    matrix = subprocess.check_output(["psql", "-XqAt", "-vON_ERROR_STOP=1"], input=script.encode())
    return bytes(map(int, re.findall(rb"\d+", matrix)))


def colour(steps: int) -> bytes:
    if steps in (0, MOST):
        return bytes(3)
    share, index = math.modf(math.log(steps, MOST) ** 1.5 * (len(GRADIENT) - 1))
    ends = zip(GRADIENT[int(index)], GRADIENT[int(index) + 1], strict=True)
    return bytes(round(start + share * (end - start)) for start, end in ends)


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(points: bytes) -> bytes:
    bit_depth, has_palette, no_filter = 8, 3, b"\0"
    rows = (no_filter + points[start : start + SIZE] for start in range(0, SIZE * SIZE, SIZE))
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBB3x", SIZE, SIZE, bit_depth, has_palette))
        + chunk(b"PLTE", b"".join(map(colour, range(MOST + 1))))
        + chunk(b"IDAT", zlib.compress(b"".join(rows), 9))
        + chunk(b"IEND", b"")
    )


if __name__ == "__main__":
    (PROJECT / "docs/mandelbrot.png").write_bytes(png(escape_steps()))
