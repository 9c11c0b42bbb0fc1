"""Messages as lines of JSON, with a tag for each type that JSON lacks. See codec.go."""

import binascii
import datetime
import json
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import Any, Dict

TAG = "__brine__"
MAX_DEPTH = 60  # a tagged level takes three of the 200 that Brine reads
SCALARS = frozenset([str, int, float, bool, type(None)])


def tag(value: Any, depth: int = 0) -> Any:
    if type(value) in SCALARS or isinstance(value, (str, int, float)):
        return value
    if depth > MAX_DEPTH:
        raise ValueError(f"a value is nested more than {MAX_DEPTH} levels deep, or holds itself")
    depth += 1
    if isinstance(value, Mapping):
        ordered = isinstance(value, OrderedDict)
        if not ordered and TAG not in value and all(type(key) is str for key in value):
            return {key: tag(item, depth) for key, item in value.items()}
        parts = [tag(part, depth) for pair in value.items() for part in pair]
        return {TAG: ["ordered" if ordered else "dict", parts]}
    if isinstance(value, (bytes, bytearray)):
        return {TAG: ["bytes", binascii.b2a_base64(value, newline=False).decode()]}
    if isinstance(value, (tuple, frozenset)):
        return {TAG: ["tuple", [tag(item, depth) for item in value]]}
    if isinstance(value, Iterable):
        return [tag(item, depth) for item in value]
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    raise TypeError(f"a value of type {type(value).__name__} cannot be sent to Brine")


def untag(value: Dict[str, Any]) -> Any:
    if TAG not in value:
        return value
    name, content = value[TAG]
    if name == "bytes":
        return binascii.a2b_base64(content)
    if name == "tuple":
        return tuple(content)
    return dict(zip(content[::2], content[1::2]))


_encoder = json.JSONEncoder(separators=(",", ":"))
_decoder = json.JSONDecoder(object_hook=untag)


def encode(message: Dict[str, Any]) -> bytes:
    return _encoder.encode(tag(message)).encode() + b"\n"


def decode(line: bytes) -> Dict[str, Any]:
    message: Dict[str, Any] = _decoder.decode(line.decode())
    return message
