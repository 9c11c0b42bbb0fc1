"""Iterators."""

from typing import Iterator, Optional


def split(orig: str, sep: Optional[str] = None) -> Iterator[str]:
    """Split as str.split does, but with no empty piece after a final separator."""
    pieces = orig.split(sep)
    return iter(pieces[:-1] if pieces and not pieces[-1] else pieces)
