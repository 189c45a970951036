"""Runs readers, writers and callers under random faults, and checks answers, rows and leaks."""

import argparse
import random
import sys

from tools.gpu import usable_device
from tools.soak.trial import Options, run_trial


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> Options:
    parser = argparse.ArgumentParser(prog="tools.soak", description=__doc__)
    parser.add_argument(
        "--seconds", type=positive, default=120, help="how long faults go on (default: 120)"
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=random.randrange(10**6),
        help="decides each actor's choices and the faults, but not their timing (default: random)",
    )
    parser.add_argument(
        "--device",
        choices=["cpu", "gpu"],
        default=usable_device(),
        help="a GPU must have no other user, since its memory is measured (default: %(default)s)",
    )
    parser.add_argument(
        "--actors",
        type=int,
        choices=range(2, 9),
        default=2,
        metavar="2..8",
        help="writers, and as many readers and callers (default: 2)",
    )
    options = Options(**vars(parser.parse_args()))
    if options.device == "gpu" and usable_device() != "gpu":
        parser.error("no NVIDIA GPU with a toolkit found")
    return options


if __name__ == "__main__":
    chosen = parse_options()
    print(f"Soak: {chosen.as_flags()}", flush=True)
    report = run_trial(chosen)
    print(report.text())
    sys.exit(1 if report.failures else 0)
