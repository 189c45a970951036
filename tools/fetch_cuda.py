"""Fetches a major version of the CUDA toolkit from conda-forge, and prints its directory."""

import sys

from tools import conda

PARTS = ["cuda-nvcc-impl", "cuda-nvrtc-dev", "cuda-cudart-dev", "cuda-driver-dev", "cuda-cccl"]
LIBRARIES = ["libcublas-dev", "libcurand-dev"]

if __name__ == "__main__":
    version = int(sys.argv[1])
    try:
        prefix = conda.fetch(f"cuda-{version}", f"cuda-version={version}", *PARTS, *LIBRARIES)
    except conda.FetchError as error:
        sys.exit(f"{error}. Install micromamba, or give `make check` a toolkit in CUDA_HOME.")
    print(next(prefix.glob("targets/*-linux")))
