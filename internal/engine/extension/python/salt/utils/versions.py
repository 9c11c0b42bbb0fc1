"""Comparing versions."""

import functools
import logging
import re
from typing import Any, Callable, List, Optional, Tuple


@functools.total_ordering
class LooseVersion:
    """A version of numbers and words, compared part by part."""

    def __init__(self, vstring: Any) -> None:
        self.vstring = str(vstring)
        parts = re.findall(r"\d+|[a-z]+|[^\da-z.]+", self.vstring)
        self.version = [int(part) if part.isdigit() else part for part in parts]

    def _key(self) -> List[Tuple[bool, Any]]:
        return [(isinstance(part, str), part) for part in self.version]

    def __eq__(self, other: object) -> bool:
        return self._key() == LooseVersion(other)._key()

    def __lt__(self, other: object) -> bool:
        return self._key() < LooseVersion(other)._key()

    def __hash__(self) -> int:
        return hash(tuple(self.version))

    def __str__(self) -> str:
        return self.vstring


StrictVersion = Version = LooseVersion


def version_cmp(pkg1: Any, pkg2: Any, ignore_epoch: bool = False) -> int:
    first, second = (LooseVersion(str(v).split(":", 1)[-1] if ignore_epoch else v) for v in (pkg1, pkg2))
    return (first > second) - (first < second)


def compare(
    ver1: Any = "",
    oper: str = "==",
    ver2: Any = "",
    cmp_func: Optional[Callable[..., int]] = None,
    ignore_epoch: bool = False,
) -> bool:
    wanted = {"<": [-1], "<=": [-1, 0], "==": [0], "!=": [-1, 1], ">=": [0, 1], ">": [1]}.get(oper, [])
    return max(-1, min(1, (cmp_func or version_cmp)(ver1, ver2, ignore_epoch=ignore_epoch))) in wanted


def warn_until(version: Any, message: str, *args: Any, **kwargs: Any) -> None:
    logging.getLogger(__name__).warning(message.replace("{version}", str(version)))
