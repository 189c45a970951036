"""What a server needs to run a build made with SANITIZE=1, or to run under compute-sanitizer."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from tools.toolkit import cuda_home

ARE_ON = bool(os.environ.get("SANITIZE"))
KERNEL_CHECKER = os.environ.get("KERNEL_CHECKER")  # A tool of compute-sanitizer's.
SETTINGS = {"max_stack_depth": "7MB"} if ARE_ON else {}  # Frames are several times as large.
BUILD = Path(__file__).resolve().parent.parent / "build/sanitized"


def server_environment(home: Path) -> dict[str, str]:
    """Reports will be files in that directory."""
    if not ARE_ON:
        return {}
    find = [os.environ.get("CXX", "g++"), "-print-file-name=libasan.so"]
    runtime = subprocess.check_output(find, text=True).strip()
    options = home / "options.so"
    if not options.exists():  # A running server has it mapped.
        shutil.copy(BUILD / "options.so", options)
    log = f"log_path={home}/sanitizer"
    return {
        # The sanitizer has to find the C++ library when it starts, and comes after our options.
        "LD_PRELOAD": f"{options} {runtime} libstdc++.so.6",
        "ASAN_OPTIONS": log,
        "UBSAN_OPTIONS": f"{log} print_stacktrace=1",
    }


def server_launcher(home: Path) -> list[str]:
    """What comes before the server's command. It follows every descendant, and so each worker."""
    if not KERNEL_CHECKER:
        return []
    options = ["--tool", KERNEL_CHECKER, "--target-processes", "all", "--require-cuda-init", "no"]
    options += ["--report-api-errors", "no", "--log-file", str(home / "kernels.log")]
    # It gives the postmaster a thread, which hangs if it takes a signal whose handler forks.
    # PostgreSQL unblocks them in its own thread alone.
    return [str(cuda_home() / "bin/compute-sanitizer"), *options, "env", "--block-signal"]


def kernel_reports(home: Path) -> list[str]:
    """Complete once the server has stopped."""
    if not KERNEL_CHECKER:
        return []
    log = (home / "kernels.log").read_text(errors="replace")
    if "SUMMARY: " not in log:
        return [f"compute-sanitizer ended without a verdict:\n{log}"]
    return [] if re.search(r"SUMMARY: 0 (errors|hazards)", log) else [log]


def take_reports(home: Path) -> list[str]:
    """Those since the last time. Warnings, as of an allocation that was refused, do not count."""
    texts = []
    for path in sorted(home.glob("sanitizer.*")):
        texts.append(path.read_text(errors="replace"))
        path.unlink()
    return [text for text in texts if "ERROR" in text or "runtime error" in text]
