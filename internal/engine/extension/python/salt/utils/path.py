"""Finding programs, and joining paths."""

import os
import shutil
from typing import Iterable, Optional

from salt.exceptions import CommandNotFoundError

SYSTEM_PATH = ["/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin"]

os_walk, islink, readlink = os.walk, os.path.islink, os.readlink


def which(exe: Optional[str] = None) -> Optional[str]:
    return shutil.which(exe, path=os.pathsep.join(os.get_exec_path() + SYSTEM_PATH)) if exe else None


def which_bin(exes: Iterable[str]) -> Optional[str]:
    return next(filter(None, map(which, exes)), None)


def check_or_die(command: str) -> None:
    if not which(command):
        raise CommandNotFoundError(f"'{command}' is not in the path")


def join(*parts: str) -> str:
    """Join paths. Unlike in os.path.join, a later absolute one does not discard the others."""
    return os.path.normpath(os.path.join(parts[0], *(part.lstrip(os.sep) for part in parts[1:])))
