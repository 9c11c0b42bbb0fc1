"""The Python 3 half of six."""

import builtins
import importlib
import io
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable, Iterator, Mapping, Optional

from salt.utils.stringutils import to_bytes, to_str

PY2, PY3 = False, True
string_types, integer_types, class_types = (str,), (int,), (type,)
text_type, binary_type, unichr, MAXSIZE = str, bytes, chr, sys.maxsize
StringIO, BytesIO = io.StringIO, io.BytesIO
next, callable, print_, exec_ = builtins.next, builtins.callable, print, exec
ensure_binary, ensure_str, ensure_text = to_bytes, to_str, to_str


def iteritems(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.items())


def iterkeys(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.keys())


def itervalues(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.values())


def b(text: str) -> bytes:
    return text.encode("latin-1")


def u(text: str) -> str:
    return text


def reraise(kind: Any, error: BaseException, trace: Any = None) -> None:
    raise error.with_traceback(trace)


def raise_from(error: BaseException, cause: Optional[BaseException]) -> None:
    raise error from cause


def with_metaclass(meta: Any, *bases: type) -> Any:
    return meta("Base", bases, {})


def add_metaclass(meta: Any) -> Callable[[type], Any]:
    return lambda cls: meta(cls.__name__, (cls,), {"__module__": cls.__module__})


# What six.moves has, as "module" or "module:attribute".
MOVES = {
    **{name: "builtins:" + name for name in ("range", "zip", "map", "filter", "input")},
    **{name: name for name in ("builtins", "configparser", "queue", "socketserver", "urllib")},
    **{f"urllib{dot}{part}": "urllib." + part for dot in "._" for part in ("parse", "request", "error")},
    "xrange": "builtins:range",
    "reduce": "functools:reduce",
    "zip_longest": "itertools:zip_longest",
    "shlex_quote": "shlex:quote",
    "StringIO": "io:StringIO",
    "cStringIO": "io:StringIO",
    "cPickle": "pickle",
    "http_client": "http.client",
    "http_cookiejar": "http.cookiejar",
    "xmlrpc_client": "xmlrpc.client",
}


class Moved(ModuleType):
    """six.moves, or a module below it."""

    def __getattr__(self, name: str) -> Any:
        here = self.__name__[len(MOVES_NAME) + 1 :]
        key = f"{here}.{name}".lstrip(".")
        if key == "urllib":
            return importlib.import_module(MOVES_NAME + ".urllib")
        if key in MOVES:
            module, _, attribute = MOVES[key].partition(":")
            found = importlib.import_module(module)
            return getattr(found, attribute) if attribute else found
        if here and not name.startswith("__"):
            return getattr(importlib.import_module(MOVES[here]), name)
        raise AttributeError(f"Brine's salt package has no {self.__name__}.{name}")


class Importer:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Optional[ModuleSpec]:
        importer: Any = self
        below = name.startswith(MOVES_NAME + ".") and ":" not in MOVES.get(name[len(MOVES_NAME) + 1 :], ":")
        return ModuleSpec(name, importer, is_package=True) if below or name == MOVES_NAME else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return Moved(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """There is no code to run."""


MOVES_NAME = __name__ + ".moves"
__path__ = []  # type: ignore[var-annotated]  # It makes this a package.
sys.meta_path.insert(0, Importer())
moves = importlib.import_module(MOVES_NAME)
