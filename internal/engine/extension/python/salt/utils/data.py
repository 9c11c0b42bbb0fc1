"""Nested lists and dicts."""

from collections.abc import Mapping
from typing import Any, Callable, Dict, Iterable, List, Optional

from salt.utils.stringutils import to_bytes, to_str

_MISSING = object()


def _step(value: Any, key: Any) -> Any:
    number = int(key) if str(key).lstrip("-").isdigit() else _MISSING
    maps = value if isinstance(value, (list, tuple)) else [value]
    for member in maps:
        for candidate in (key, number):
            if isinstance(member, Mapping) and candidate in member:
                return member[candidate]
    if maps is value and isinstance(number, int) and -len(value) <= number < len(value):
        return value[number]
    return _MISSING


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    for part in key if isinstance(key, (list, tuple)) else str(key).split(delimiter):
        data = _step(data, part)
        if data is _MISSING:
            return default
    return data


traverse_dict = traverse_dict_and_list


def _convert(data: Any, leaf: Callable[[Any], Any], options: Dict[str, Any]) -> Any:
    if isinstance(data, Mapping):
        kind: Any = type(data) if options.get("preserve_dict_class") else dict
        return kind((leaf(key), _convert(item, leaf, options)) for key, item in data.items())
    if isinstance(data, (list, tuple)):
        items = [_convert(item, leaf, options) for item in data]
        return tuple(items) if isinstance(data, tuple) and options.get("preserve_tuples") else items
    return leaf(data)


def _recoder(recode: Callable[..., Any]) -> Callable[..., Any]:
    def walk(data: Any, encoding: Optional[str] = None, errors: str = "strict", **options: Any) -> Any:
        def leaf(value: Any) -> Any:
            try:
                return recode(value, encoding, errors) if isinstance(value, (str, bytes, bytearray)) else value
            except UnicodeError:
                if not options.get("keep"):
                    raise
                return value

        return _convert(data, leaf, options)

    return walk


decode = decode_dict = decode_list = _recoder(to_str)
encode = encode_dict = encode_list = _recoder(to_bytes)


def is_true(value: Any = None) -> bool:
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            return bool(value.lower() == "true")
    return value > 0 if isinstance(value, (int, float)) else bool(value)


def is_list(value: Any) -> bool:
    return isinstance(value, list)


def is_dictlist(data: Any) -> bool:
    return isinstance(data, list) and all(isinstance(item, dict) and len(item) == 1 for item in data)


def repack_dictlist(data: Iterable[Any]) -> Dict[Any, Any]:
    """Turn a list of names and dicts of one key into one dict."""
    packed: Dict[Any, Any] = {}
    for item in data:
        if isinstance(item, dict) and len(item) != 1:
            return {}
        packed.update(item if isinstance(item, dict) else {item: None})
    return packed


def exactly_n(items: Iterable[Any], amount: int = 1) -> bool:
    return sum(map(bool, items)) == amount


def exactly_one(items: Iterable[Any]) -> bool:
    return exactly_n(items)


def stringify(data: Iterable[Any]) -> List[str]:
    return [str(item) for item in data]


def compare_dicts(old: Optional[Dict[Any, Any]] = None, new: Optional[Dict[Any, Any]] = None) -> Dict[Any, Any]:
    old, new = old or {}, new or {}
    return {
        key: {"old": old.get(key, ""), "new": new.get(key, "")}
        for key in {**old, **new}
        if old.get(key, _MISSING) != new.get(key, _MISSING)
    }


def compare_lists(old: Iterable[Any] = (), new: Iterable[Any] = ()) -> Dict[str, List[Any]]:
    changes = {"new": [item for item in new if item not in old], "old": [item for item in old if item not in new]}
    return {side: items for side, items in changes.items() if items}
