"""Whether this machine has a GPU. As a program, it fails where one is required and absent."""

import functools
import os
import subprocess
import sys

from tools.toolkit import find_cuda_home


@functools.cache
def gpu_description() -> str | None:
    """Asks the driver's own tool, so that a fault in plcuda cannot pass for a missing GPU."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def usable_device() -> str:
    """The value of plcuda.device_type that works here."""
    return "gpu" if gpu_description() and find_cuda_home() else "cpu"


if __name__ == "__main__":
    if usable_device() == "gpu":
        print(f"GPU: {gpu_description()}")
    elif os.environ.get("PLCUDA_REQUIRE_GPU"):
        sys.exit("No NVIDIA GPU with a toolkit found. `make check` uses the CPU device.")
    else:
        print("No NVIDIA GPU with a toolkit found: kernels will run on the CPU device alone.")
