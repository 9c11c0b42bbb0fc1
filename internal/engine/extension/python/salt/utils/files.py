"""Opening and removing files."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from typing import IO, Any, Iterator


def fopen(path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> IO[Any]:
    if "b" not in mode and len(args) < 2:
        kwargs.setdefault("encoding", "utf-8")
    return open(path, mode, *args, **kwargs)


@contextlib.contextmanager
def flopen(path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Iterator[IO[Any]]:
    """Open a file and lock it: shared for reading, exclusive for writing."""
    with fopen(path, mode, *args, **kwargs) as file:
        fcntl.flock(file, fcntl.LOCK_EX if set(mode) & set("wax+") else fcntl.LOCK_SH)
        yield file


def mkstemp(*args: Any, close_fd: bool = True, **kwargs: Any) -> Any:
    descriptor, path = tempfile.mkstemp(*args, **kwargs)
    if not close_fd:
        return descriptor, path
    os.close(descriptor)
    return path


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(path: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(path)


def rm_rf(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.remove(path)


def is_empty(path: str) -> bool:
    return os.path.exists(path) and os.path.getsize(path) == 0


def normalize_mode(mode: Any) -> Any:
    return None if mode is None else str(mode).strip("\"'").replace("0o", "").lstrip("0").zfill(4)


@contextlib.contextmanager
def set_umask(mask: Any) -> Iterator[None]:
    if mask is None:
        yield
        return
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)
