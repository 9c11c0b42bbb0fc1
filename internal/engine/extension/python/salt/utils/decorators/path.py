"""Decorators for functions that need a program."""

import functools
from typing import Any, Callable, List

import salt.utils.path
from salt.exceptions import CommandNotFoundError
from salt.utils.decorators import Function


def which_bin(exes: List[str]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            if not salt.utils.path.which_bin(exes):
                raise CommandNotFoundError(f"{' or '.join(exes)} is not in the path")
            return function(*args, **kwargs)

        return checked

    return decorate


def which(exe: str) -> Callable[[Function], Function]:
    return which_bin([exe])
