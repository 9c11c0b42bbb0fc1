"""What Salt's loader would build, for the minion of the present call."""

from typing import Any, Dict

from brine_bridge import loader, state


def minion_mods(opts: Any, *args: Any, **kwargs: Any) -> loader.Functions:
    return loader.functions


def utils(opts: Any, *args: Any, **kwargs: Any) -> loader.Utils:
    return loader.utils


def grains(opts: Any, *args: Any, **kwargs: Any) -> Dict[str, Any]:
    return state.grains.copy()
