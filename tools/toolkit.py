"""Where the CUDA toolkit is. As a program, it prints the directory or fails."""

import os
import shutil
import sys
from pathlib import Path


def cuda_home() -> Path:
    """Looks where the extension does when plcuda.cuda_home is empty."""
    homes = [Path(os.environ.get("CUDA_HOME", "/")), Path("/usr/local/cuda"), Path("/opt/cuda")]
    if nvcc := shutil.which("nvcc"):
        homes.append(Path(nvcc).resolve().parent.parent)
    for home in homes:
        if (home / "bin/nvcc").exists() and home != Path("/"):
            return home
    sys.exit("No CUDA toolkit found. Install NVIDIA's, version 12 or later, or set CUDA_HOME.")


if __name__ == "__main__":
    print(cuda_home())
