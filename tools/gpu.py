"""Whether this machine has a GPU. As a program, it fails where one is required and absent."""

import functools
import os
import subprocess
import sys


@functools.cache
def gpu_description() -> str | None:
    """Asks the driver's own tool, so that a fault in plcuda cannot pass for a missing GPU."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


if __name__ == "__main__":
    if gpu_description():
        print(f"GPU: {gpu_description()}")
    elif os.environ.get("PLCUDA_REQUIRE_GPU"):
        sys.exit("No NVIDIA GPU found. `make check` runs the tests that need none.")
    else:
        print("No NVIDIA GPU found: the tests that need one will be skipped.")
