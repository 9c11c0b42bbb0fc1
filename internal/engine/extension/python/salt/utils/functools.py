"""Copies of functions."""

import functools
from types import FunctionType
from typing import Any, Callable, Dict, Optional


def alias_function(function: Callable[..., Any], name: str, doc: Optional[str] = None) -> Callable[..., Any]:
    @functools.wraps(function)
    def alias(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    alias.__name__, alias.__doc__ = name, doc or function.__doc__
    return alias


def namespaced_function(function: Any, global_dict: Dict[str, Any]) -> Callable[..., Any]:
    """Return a copy of a function that sees another module's globals, and belongs to that module."""
    for name, value in function.__globals__.items():
        global_dict.setdefault(name, value)
    copy = FunctionType(function.__code__, global_dict, function.__name__, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
