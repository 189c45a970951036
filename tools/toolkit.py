"""Where the CUDA toolkit is. As a program, it prints the directory or fails."""

import functools
import os
import shutil
import sys
from pathlib import Path


@functools.cache
def find_cuda_home() -> Path | None:
    """Looks where the extension does when plcuda.cuda_home is empty."""
    homes = [Path(os.environ.get("CUDA_HOME", "/")), Path("/usr/local/cuda"), Path("/opt/cuda")]
    if nvcc := shutil.which("nvcc"):
        homes.append(Path(nvcc).resolve().parent.parent)
    return next((h for h in homes if (h / "bin/nvcc").exists() and h != Path("/")), None)


def cuda_home() -> Path:
    return find_cuda_home() or sys.exit(
        "No CUDA toolkit found. Install NVIDIA's, version 12 or later, or set CUDA_HOME."
    )


def real_nvcc() -> Path:
    """It does not work through a link, which is what conda's toolkit has."""
    return (cuda_home() / "bin/nvcc").resolve()


if __name__ == "__main__":
    print(cuda_home())
