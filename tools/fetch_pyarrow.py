"""Fetches pyarrow, which Debian lacks, for the client's tests. Without it they skip a few."""

import importlib.util
import shutil
import subprocess
import sys

from tools.cluster import PROJECT

FETCHED_PYARROW = PROJECT / "build/pyarrow"
REQUIREMENT = "pyarrow==17.0.0"  # It works with Debian's NumPy and pandas.
TIMEOUT_SECONDS = 120

if __name__ == "__main__" and not (importlib.util.find_spec("pyarrow") or FETCHED_PYARROW.exists()):
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--retries=1"]
    command += ["--only-binary=:all:", "--target", str(FETCHED_PYARROW), REQUIREMENT]
    try:
        subprocess.run(command, timeout=TIMEOUT_SECONDS, check=True)
        print(f"Fetched pyarrow from PyPI into {FETCHED_PYARROW}")
    except subprocess.SubprocessError:
        shutil.rmtree(FETCHED_PYARROW, ignore_errors=True)
        print("No pyarrow, and none from PyPI: its tests will be skipped.")
