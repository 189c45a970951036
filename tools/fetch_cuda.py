"""Fetches a major version of the CUDA toolkit from conda-forge, and prints its directory."""

import sys
from pathlib import Path

from tools import conda

PARTS = ["cuda-nvcc-impl", "cuda-nvrtc-dev", "cuda-cudart-dev", "cuda-driver-dev", "cuda-cccl"]
LIBRARIES = ["libcublas-dev", "libcurand-dev"]


def usual_layout(prefix: Path) -> Path:
    """conda keeps programs and headers apart, and nvcc works only from its own directory."""
    target = next(prefix.glob("targets/*-linux"))
    home = prefix / "toolkit"
    home.mkdir(exist_ok=True)
    home.chmod(0o755)
    for directory in (prefix / "bin", prefix / "nvvm", target / "include", target / "lib"):
        if not (home / directory.name).is_symlink():
            (home / directory.name).symlink_to(directory)
    return home


if __name__ == "__main__":
    version = int(sys.argv[1])
    try:
        prefix = conda.fetch(f"cuda-{version}", f"cuda-version={version}", *PARTS, *LIBRARIES)
    except conda.FetchError as error:
        sys.exit(f"{error}. Install micromamba, or give `make check` a toolkit in CUDA_HOME.")
    print(usual_layout(prefix))
