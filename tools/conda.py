"""Programs from conda-forge, for what the distribution lacks."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

TIMEOUT_SECONDS = 600


class FetchError(Exception):
    pass


def shelf() -> Path:
    """Outside the checkout, which the server's user may have no way into."""
    directory = Path(tempfile.gettempdir()) / f"plcuda-conda-{os.geteuid()}"
    directory.mkdir(mode=0o755, exist_ok=True)
    if directory.lstat().st_uid != os.geteuid():
        raise FetchError(f"{directory} belongs to another user")
    return directory


def install(prefix: Path, *arguments: str) -> None:
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
    command += ["--override-channels", "--channel", "conda-forge", *arguments]
    try:
        subprocess.run(command, timeout=TIMEOUT_SECONDS, check=True, umask=0o022)
    except (OSError, subprocess.SubprocessError) as error:
        shutil.rmtree(prefix, ignore_errors=True)
        raise FetchError(f"could not fetch {' '.join(arguments)} with micromamba") from error


def has_installed(bindir: Path) -> bool:
    return (bindir.parent / "conda-meta").is_dir()


def move_paths(program: Path, paths: Iterable[Path], root: Path) -> None:
    """conda writes absolute paths into a program, with room behind them. This puts `root` first."""
    code = program.read_bytes()
    for path in map(bytes, paths):
        code = code.replace(path + bytes(len(bytes(root)) + 1), bytes(root) + path + bytes(1))
    program.write_bytes(code)


def fetch(name: str, *packages: str) -> Path:
    """The prefix of an environment with those packages, which is kept for the next run."""
    prefix = shelf() / name
    if not (prefix / "complete").exists():
        install(prefix, *packages)
        (prefix / "complete").touch()
    return prefix
