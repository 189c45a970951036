"""Timing, and the tables that the benchmarks print."""

import statistics
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from bench.summary import Row, Timing, Work


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: Literal["s", "B", "B/s", "/s"] = "s"

    def as_timing(self, name: str | None = None) -> Timing:
        assert self.unit in ("s", "/s")
        return Timing(name or self.name, self.value if self.unit == "s" else 1 / self.value)

    def __str__(self) -> str:
        if self.unit == "B":
            return f"{self.value / 1e6:,.1f} MB"
        if self.unit == "B/s":
            return f"{self.value / 1e9:,.2f} GB/s"
        if self.unit == "/s":
            return f"{self.value:,.0f} /s"
        if self.value < 1e-3:
            return f"{self.value * 1e6:,.2f} us"
        return f"{self.value * 1e3:,.2f} ms"


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(*measurements: Callable[[], float], rounds: int = 7, warm_ups: int = 1) -> list[float]:
    """The warm-ups, then the measurements in turn, so that drift touches all alike."""
    samples = [[measure() for measure in measurements] for _ in range(warm_ups + rounds)]
    return [statistics.median(column) for column in zip(*samples[warm_ups:], strict=True)]


def figures(
    measurements: Mapping[str, Callable[[], float]], rounds: int = 7, warm_ups: int = 1
) -> list[Figure]:
    values = medians(*measurements.values(), rounds=rounds, warm_ups=warm_ups)
    return [Figure(name, value) for name, value in zip(measurements, values, strict=True)]


class Report:
    def __init__(self, keep_headline: Callable[[Work, Row], None]) -> None:
        self._keep_headline = keep_headline
        self.missed: list[str] = []
        self.failed: list[str] = []
        self._title = ""

    @contextmanager
    def surviving(self, title: str) -> Iterator[None]:
        """Shows and notes a failure, and lets the other sections run."""
        try:
            yield
        except Exception:
            self.failed.append(title)
            print(f"\n{title}\n  FAILED: {traceback.format_exc()}", flush=True)

    def section(self, title: str, *figures: Figure) -> None:
        self._title = title
        print(f"\n{title}")
        self.show(*figures)

    def show(self, *figures: Figure) -> None:
        for figure in figures:
            print(f"  {figure.name:<58}{figure!s:>14}", flush=True)

    def headline(self, work: Work, ours: Figure, peer: Figure, floor: Figure) -> None:
        """Marks figures that the README shows."""
        self._keep_headline(work, (ours.as_timing("plcuda"), peer.as_timing(), floor.as_timing()))

    def at_most(self, ours: Figure, other: Figure, factor: float | None = None) -> None:
        """Shows ours / other, against a target if there is one."""
        ratio = ours.value / other.value
        self._verdict(f"{ratio:,.2f}x {other.name}", "at most", factor, ratio <= (factor or 0))

    def at_least(self, ours: Figure, other: Figure, factor: float | None = None) -> None:
        """Shows ours / other where more is better, against a target if there is one."""
        ratio = ours.value / other.value
        self._verdict(f"{ratio:,.3f}x {other.name}", "at least", factor, ratio >= (factor or 0))

    def faster(self, ours: Figure, other: Figure, factor: float | None = None) -> None:
        """Shows other / ours, against a target if there is one."""
        ratio = other.value / ours.value
        text = f"{ratio:,.2f}x faster than {other.name}"
        self._verdict(text, "at least", factor, ratio >= (factor or 0))

    def skipped(self, title: str, reason: str) -> None:
        print(f"\n{title}\n  skipped: {reason}", flush=True)

    def _verdict(self, text: str, bound: str, factor: float | None, met: bool) -> None:
        if factor is not None:
            text += f" (target: {bound} {factor:,g}x, {'met' if met else 'MISSED'})"
            if not met:
                self.missed.append(f"{self._title}: {text}")
        print(f"  => {text}", flush=True)
