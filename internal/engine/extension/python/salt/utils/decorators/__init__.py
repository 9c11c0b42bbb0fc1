"""Decorators of functions."""

import functools
from typing import Any, Callable, Dict

from brine_bridge.lazy import import_on_use

Function = Callable[..., Any]


def memoize(function: Function) -> Function:
    known: Dict[str, Any] = {}

    @functools.wraps(function)
    def remembering(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in known:
            known[key] = function(*args, **kwargs)
        return known[key]

    return remembering


def depends(*dependencies: Any, **options: Any) -> Callable[[Function], Any]:
    """Withdraw a function, or use fallback_function, unless each dependency is True or a global."""

    def decorate(function: Any) -> Any:
        met = all(need in function.__globals__ if isinstance(need, str) else need for need in dependencies)
        fallback = options.get("fallback_function")
        return function if met else fallback

    return decorate


import_on_use(__name__, {"which": "path.which", "which_bin": "path.which_bin"})
