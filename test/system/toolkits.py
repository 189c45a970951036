"""Stand-ins for the CUDA toolkit, made of the real one."""

import functools
import subprocess
from pathlib import Path

from tools.gpu import usable_device
from tools.toolkit import cuda_home, real_nvcc


class Toolkit:
    """Records each run of nvcc. `before` is shell code that runs first."""

    def __init__(self, cluster, name, before=""):
        self.home = cluster.make_directory(cluster.home / name)
        self.log = self.home / "log"
        self.nvcc = self.home / "bin/nvcc"
        self.nvcc.parent.mkdir()
        self.nvcc.write_text(
            f'#!/bin/sh\necho "$@" >>"{self.log}"\n{before}\nexec {real_nvcc()} "$@"\n'
        )
        self.nvcc.chmod(0o755)
        self.libraries = self.home / "lib64"
        self.libraries.symlink_to(next(cuda_home().glob("lib*/libcudart.so")).parent)

    def with_fake_runtime(self, **definitions):
        self.libraries.unlink()
        self.libraries.mkdir()
        command = ["g++", "-std=c++20", "-shared", "-fPIC", f"-I{cuda_home()}/include"]
        command += [f"-D{name}={value}" for name, value in definitions.items()]
        command += [
            Path(__file__).with_name("fake_cudart.cpp"),
            "-o",
            self.libraries / "libcudart.so",
        ]
        subprocess.run(command, check=True)
        return self

    def use_in(self, *sessions):
        for session in sessions:
            session.use_device("gpu")
            session.run("SELECT set_config('plcuda.cuda_home', %s, false)", str(self.home))
        return self

    @property
    def compiles(self):
        return self.log.read_text().splitlines() if self.log.exists() else []


def is_cuda_12():
    return b"release 12." in subprocess.check_output([real_nvcc(), "--version"])


@functools.cache
def gpu_architecture():
    """What functions are built for: 90 for compute capability 9.0, and where there is no GPU."""
    if usable_device() != "gpu":
        return 90
    query = ["nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader"]
    return int(subprocess.check_output(query, text=True).replace(".", ""))
