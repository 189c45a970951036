"""The way from a benchmark's figures to the README's table and chart. The figures are made up."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench import __main__ as bench
from bench.report import Figure, Report
from bench.summary import Summary, Timing, Work
from tools.cluster import PROJECT

ROW = Timing("plcuda", 2e-3), Timing("a rival", 5.0), Timing("a bound", 250e-6)


@pytest.fixture
def saved(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setattr(bench, "FIGURES", tmp_path / "figures.json")
    return bench.FIGURES


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(14.64e-6, "14.6 µs"), (999.7e-6, "1 ms"), (0.2841, "284 ms"), (3.547, "3.55 s")],
)
def test_a_time_has_three_digits(seconds: float, text: str) -> None:
    assert Timing("", seconds).duration == text


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_only_figures_from_a_gpu_are_saved(
    saved: Path, monkeypatch: pytest.MonkeyPatch, device: str
) -> None:
    monkeypatch.setattr(bench, "usable_device", lambda: device)
    report = Report(partial(bench.keep_headline, Summary("a machine")))
    rates = Figure("ours", 500, "/s"), Figure("a rival", 0.2, "/s"), Figure("a bound", 4000, "/s")
    report.headline(Work.EIGHT_CONNECTIONS, *rates)
    if device == "gpu":
        assert Summary.load(saved) == Summary("a machine", {Work.EIGHT_CONNECTIONS: ROW})
    else:
        assert not saved.exists()


def test_only_a_whole_run_replaces_the_chart(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    pytest.importorskip("matplotlib")
    chart = tmp_path / "chart.svg"
    monkeypatch.setattr("bench.chart.CHART", chart)
    bench.publish(Summary("a machine", {Work.KMEANS: ROW}))
    assert not chart.exists()
    bench.publish(Summary("a machine", dict.fromkeys(Work, ROW)))
    assert all(work.value in chart.read_text() for work in Work)


def test_a_saved_run_is_drawn(saved: Path) -> None:
    pytest.importorskip("matplotlib")
    Summary("a machine", {Work.KMEANS: ROW}).save(saved)
    chart = saved.with_suffix(".svg")
    command: list[str | Path] = [sys.executable, "-m", "bench.chart", saved, chart]
    output = subprocess.check_output(command, cwd=PROJECT, text=True)
    assert f"| {Work.KMEANS.value} | 2 ms | 5 s (a rival) | 250 µs |" in output
    assert f"Not measured: {Work.WARM_CALL.value}" in output
    assert ElementTree.parse(chart).getroot().tag.endswith("svg")
    for label in ["a machine", "2 ms: plcuda", "5 s: a rival", "250 µs: a bound"]:
        assert label in chart.read_text()
