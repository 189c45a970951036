"""Makes writes to the build cache fail."""

import ctypes
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tools.cluster import Cluster
from tools.soak.excuses import Fault

CLONE_NEWNS = 0x20000
MS_REC, MS_SLAVE = 0x4000, 0x80000
MNT_DETACH = 2
DISK_BYTES = 256 << 20


def call_libc(name: str, *arguments: bytes | int | None) -> None:
    typed = [ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*typed) != 0:
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")


class CacheDisk:
    """A small tmpfs that can be filled or, without the right to mount, a directory to lock.

    Make it before the cluster starts, which has to inherit the mount namespace. In one of our own,
    no mount outlives us however we end.
    """

    def __init__(self) -> None:
        self.why_not_mounted = ""
        try:
            call_libc("unshare", CLONE_NEWNS)
            call_libc("mount", b"none", b"/", None, MS_REC | MS_SLAVE, None)
        except OSError as error:
            self.why_not_mounted = str(error)

    @property
    def fault(self) -> Fault:
        return Fault.READ_ONLY_CACHE if self.why_not_mounted else Fault.FULL_CACHE

    @contextmanager
    def under(self, cluster: Cluster) -> Iterator[None]:
        self.directory = cluster.make_directory(cluster.data / "pgsql_tmp_plcuda")
        owner = self.directory.stat()
        options = f"size={DISK_BYTES},mode=0700,uid={owner.st_uid},gid={owner.st_gid}"
        try:
            if not self.why_not_mounted:
                call_libc("mount", b"soak", bytes(self.directory), b"tmpfs", 0, options.encode())
        except OSError as error:
            self.why_not_mounted = str(error)
        try:
            yield
        finally:
            if not self.why_not_mounted:
                call_libc("umount2", bytes(self.directory), MNT_DETACH)

    @contextmanager
    def failing(self, choices: random.Random) -> Iterator[None]:
        # The room that is left decides which step of a build fails.
        room = choices.choice([0, round(2 ** choices.uniform(12, 23))])
        if self.why_not_mounted:
            self.directory.chmod(0o500)
        else:
            ballast = self.directory / "ballast/file"  # The cache would evict one at the top.
            ballast.parent.mkdir(exist_ok=True)
            with ballast.open("wb") as file:
                self._fill(file.fileno())
                file.truncate(max(0, os.fstat(file.fileno()).st_size - room))
        try:
            yield
        finally:
            if self.why_not_mounted:
                self.directory.chmod(0o700)
            else:
                ballast.unlink()

    @staticmethod
    def _fill(file: int) -> None:
        size = 0
        for step in (1 << shift for shift in range(DISK_BYTES.bit_length() - 2, 11, -1)):
            with suppress(OSError):
                os.posix_fallocate(file, size, step)
                size += step
