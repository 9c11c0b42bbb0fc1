"""JSON, with characters left unescaped."""

import json
from typing import IO, Any

from brine_bridge.state import Fetched

load, loads = json.load, json.loads


def dumps(value: Any, **kwargs: Any) -> str:
    kwargs.setdefault("ensure_ascii", False)
    return json.dumps(value.value() if isinstance(value, Fetched) else value, **kwargs)


def dump(value: Any, file: IO[str], **kwargs: Any) -> None:
    file.write(dumps(value, **kwargs))


def find_json(raw: str) -> Any:
    """Return the first object or list that starts a line, among other output."""
    start = 0
    for line in raw.splitlines(keepends=True):
        if line.lstrip().startswith(("{", "[")):
            try:
                return json.JSONDecoder().raw_decode(raw[start:].lstrip())[0]
            except ValueError:
                pass
        start += len(line)
    raise ValueError("the text holds no JSON")
