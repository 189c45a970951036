"""What a server needs to run a build that was made with SANITIZE=1."""

import os
import shutil
import subprocess
from pathlib import Path

ARE_ON = bool(os.environ.get("SANITIZE"))
BUILD = Path(__file__).resolve().parent.parent / "build/sanitized"


def server_environment(home: Path) -> dict[str, str]:
    """Reports will be files in that directory."""
    if not ARE_ON:
        return {}
    find = [os.environ.get("CXX", "g++"), "-print-file-name=libasan.so"]
    runtime = subprocess.check_output(find, text=True).strip()
    options = shutil.copy(BUILD / "options.so", home)
    log = f"log_path={home}/sanitizer"
    return {
        # The sanitizer has to find the C++ library when it starts, and comes after our options.
        "LD_PRELOAD": f"{options} {runtime} libstdc++.so.6",
        "ASAN_OPTIONS": log,
        "UBSAN_OPTIONS": f"{log} print_stacktrace=1",
    }


def take_reports(home: Path) -> list[str]:
    """Those since the last time. Warnings, as of an allocation that was refused, do not count."""
    texts = []
    for path in sorted(home.glob("sanitizer.*")):
        texts.append(path.read_text(errors="replace"))
        path.unlink()
    return [text for text in texts if "ERROR" in text or "runtime error" in text]
