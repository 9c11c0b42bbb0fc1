"""The data that extensions see. Each is fetched when a call first reads it, and dropped after."""

from copy import deepcopy
from typing import Any, Callable, Dict, Iterator, MutableMapping, Optional, Set

from brine_bridge.link import link

# What lasts for one call, by name.
fetched: Dict[Any, Any] = {}

# What lasts for one job: __context__, and the files whose __virtual__ has seen the job's minion.
context: Dict[Any, Any] = {}
prepared: Set[str] = set()

# What __init__ and __virtual__ left in __context__, which every job starts with.
initial_context: Dict[Any, Any] = {}


def begin_call(same_job: bool) -> None:
    fetched.clear()
    if not same_job:
        prepared.clear()
        context.clear()
        context.update(initial_context)
    context.pop("retcode", None)


def once(key: Any, fetch: Callable[[], Any]) -> Any:
    if key not in fetched:
        fetched[key] = fetch()
    return fetched[key]


class Fetched(MutableMapping[Any, Any]):
    """Stands for the grains, pillar or opts of the present call, as Salt's context proxies do."""

    def __init__(self, topic: str, defaults: Optional[Dict[Any, Any]] = None) -> None:
        self._topic, self._defaults = topic, defaults

    def value(self) -> Dict[Any, Any]:
        values: Dict[Any, Any] = once(self._topic, lambda: link.ask(self._topic) or {})
        if self._defaults:
            values = once(id(self), lambda: {**deepcopy(self._defaults or {}), **values})
        return values

    def __getitem__(self, key: Any) -> Any:
        return self.value()[key]

    def __setitem__(self, key: Any, item: Any) -> None:
        self.value()[key] = item

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())

    def copy(self) -> Dict[Any, Any]:
        return self.value().copy()

    __copy__ = copy

    def __deepcopy__(self, memo: Dict[int, Any]) -> Dict[Any, Any]:
        return deepcopy(self.value(), memo)


grains, pillar, opts = Fetched("grains"), Fetched("pillar"), Fetched("opts")
