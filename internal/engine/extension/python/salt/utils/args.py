"""Arguments of functions and of commands."""

import shlex
from typing import Any, Dict, Iterable, List

from salt.exceptions import SaltInvocationError


def clean_kwargs(**kwargs: Any) -> Dict[str, Any]:
    return {key: value for key, value in kwargs.items() if not key.startswith("__")}


def invalid_kwargs(invalid: Iterable[str], raise_exc: bool = True) -> str:
    names = [f"{key}={value}" for key, value in invalid.items()] if isinstance(invalid, dict) else invalid
    message = "The following keyword arguments are not valid: " + ", ".join(names)
    if raise_exc:
        raise SaltInvocationError(message)
    return message


def shlex_split(command: Any, **kwargs: Any) -> Any:
    return shlex.split(command, **kwargs) if isinstance(command, str) else command


def split_input(value: Any) -> List[Any]:
    return value if isinstance(value, list) else [part.strip() for part in str(value).split(",")]
