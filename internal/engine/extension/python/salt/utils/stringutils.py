"""Text and bytes."""

import contextlib
import fnmatch
import re
from typing import Any, Optional


def to_bytes(value: Any, encoding: Optional[str] = None, errors: str = "strict") -> bytes:
    if isinstance(value, (bytes, bytearray)):
        return bytes(value)
    return to_str(value).encode(encoding or "utf-8", errors)


def to_str(value: Any, encoding: Optional[str] = None, errors: str = "strict") -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, (bytes, bytearray)):
        return value.decode(encoding or "utf-8", errors)
    raise TypeError(f"expected str, bytes, or bytearray not {type(value)}")


to_unicode = to_str


def to_num(text: Any) -> Any:
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return text


def to_none(text: Any) -> Any:
    return text if str(text).strip() else None


def is_quoted(value: Any) -> str:
    """Return the quotation mark at both ends, or an empty string."""
    return value[0] if isinstance(value, str) and value[:1] in ("'", '"') and value[0] == value[-1] else ""


def dequote(value: Any) -> Any:
    return value[1:-1] if is_quoted(value) else value


def is_hex(value: Any) -> bool:
    try:
        int(value, 16)
    except (TypeError, ValueError):
        return False
    return True


def contains_whitespace(text: str) -> bool:
    return any(character.isspace() for character in text)


def expr_match(line: str, expr: str) -> bool:
    """Match a glob, or failing that a whole regular expression."""
    try:
        return fnmatch.fnmatch(line, expr) or re.fullmatch(expr, line) is not None
    except re.error:
        return False
