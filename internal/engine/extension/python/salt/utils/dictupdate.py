"""Merging dicts."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any


def update(dest: Any, upd: Any, recursive_update: bool = True, merge_lists: bool = False) -> Any:
    if not isinstance(dest, Mapping) or not isinstance(upd, Mapping):
        raise TypeError("Cannot update using non-dict types in dictupdate.update()")
    target: Any = dest
    for key, new in upd.items():
        old = dest.get(key) if recursive_update else None
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            target[key] = old + [item for item in new if item not in old]
        else:
            target[key] = new
    return dest


def merge_recurse(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    return update(deepcopy(obj_a), obj_b, merge_lists=merge_lists)


def merge_overwrite(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    return {**deepcopy(obj_a), **obj_b}


def merge_list(obj_a: Any, obj_b: Any) -> Any:
    return {key: [item, obj_b[key]] if key in obj_b else item for key, item in obj_a.items()}


def merge(obj_a: Any, obj_b: Any, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False) -> Any:
    if strategy == "list":
        return merge_list(obj_a, obj_b)
    return (merge_overwrite if strategy == "overwrite" else merge_recurse)(obj_a, obj_b, merge_lists)


def set_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
    *parents, last = keys.split(delimiter)
    inner = in_dict
    for key in parents:
        if not isinstance(inner.get(key), dict):
            inner[key] = {}
        inner = inner[key]
    inner[last] = value
    return in_dict
