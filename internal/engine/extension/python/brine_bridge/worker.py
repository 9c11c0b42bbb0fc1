"""Serves requests, one at a time."""

import contextlib
import functools
import inspect
import io
import logging
import os
import sys
import traceback
from typing import Any, BinaryIO, Dict, List

from brine_bridge import codec, loader, script, state
from brine_bridge.link import link
from salt.exceptions import CommandExecutionError, SaltInvocationError


class MisuseError(Exception):
    """The arguments do not fit the function."""


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            link.note(self.format(record), level=record.levelno)
        except Exception:
            self.handleError(record)  # A bad format must not fail the call.


class Notices(io.TextIOBase):
    """Takes what a runner prints to its caller, by lines."""

    pending = ""

    def write(self, text: str) -> int:
        *lines, self.pending = (self.pending + text).split("\n")
        for line in lines:
            link.note(line)
        return len(text)

    def close(self) -> None:
        if self.pending:
            self.write("\n")


def serve(requests: BinaryIO, setup: Dict[str, Any]) -> None:
    link.open(requests)
    loader.setup.update(setup)
    sys.path.extend(setup["utils_dirs"])
    logging.basicConfig(level=setup["log_level"], format="%(message)s", handlers=[LogHandler()])
    for name, level in (("profile", 15), ("trace", 5), ("garbage", 1)):
        setattr(logging.Logger, name, functools.partialmethod(logging.Logger.log, level))
    # Standard error was for failures to start. A child that kept it open would delay the worker's end.
    os.dup2(1, 2)
    sys.stdout = sys.stderr = open(1, "w", encoding="utf-8", errors="replace", closefd=False)

    pid, umask = os.getpid(), os.umask(0o077)
    if setup["umask"] is not None:
        umask = setup["umask"]  # It may have been started under a state's own.
    folder = os.open(".", getattr(os, "O_PATH", os.O_RDONLY)) if os.access(".", os.X_OK) else None
    while True:
        if folder is not None:
            os.fchdir(folder)
        request = link.begin()
        os.umask(umask if request.get("umask") is None else request["umask"])
        answer = respond(request)
        if os.getpid() != pid:
            os._exit(0)  # The extension forked, and this is its child.
        link.end(answer)


def respond(request: Dict[str, Any]) -> bytes:
    state.begin_call(request["same_job"])
    state.fetched["state"] = request.get("state", {})
    try:
        if "source" in request:
            return codec.encode({"value": script.run(request["path"], request["source"], request["globals"])})
        if "attribute" not in request:
            return codec.encode({"value": describe(loader.load(request, afresh=True))})
        value = run(request)
        return codec.encode({"value": value, "retcode": int(state.context.get("retcode") or 0)})
    except BaseException as error:
        return codec.encode({"error": explain(error, request["path"])})


def describe(extension: loader.Extension) -> List[Dict[str, Any]]:
    outputters = getattr(extension.module, "__outputter__", {})
    descriptions = []
    for name, attribute in extension.functions().items():
        function = getattr(extension.module, attribute)
        about = {
            "attribute": attribute,
            "doc": inspect.getdoc(function),
            "outputter": getattr(function, "__outputter__", outputters.get(attribute)),
            **parameters(function),
        }
        descriptions += [{"name": f"{module}.{name}", **about} for module in extension.names]
    return descriptions


def parameters(function: loader.Function) -> Dict[str, Any]:
    about: Dict[str, Any] = {"params": []}
    for p in inspect.signature(function).parameters.values():
        if p.kind == p.VAR_POSITIONAL:
            about["rest"] = p.name
        elif p.kind == p.VAR_KEYWORD:
            about["keyword"] = p.name
        else:
            param: Dict[str, Any] = {"name": p.name, "keyword_only": p.kind == p.KEYWORD_ONLY}
            if p.default is not p.empty:
                param["default"] = shown(p.default)
            about["params"].append(param)
    return about


def shown(default: Any) -> Any:
    """Return a default for sys.argspec, without reading one that is a file or a generator."""
    if default is None or isinstance(default, (str, bytes, int, float, list, tuple, dict)):
        with contextlib.suppress(TypeError, ValueError):
            codec.tag(default)
            return default
    return repr(default)


def run(request: Dict[str, Any]) -> Any:
    function = getattr(loader.load(request).module, request["attribute"])
    kind, args, kwargs = request["kind"], request["args"], request["kwargs"]
    if kind == "grains":
        wanted = inspect.signature(function).parameters
        if "grains" in wanted:
            kwargs["grains"] = state.grains.value()
        if "proxy" in wanted:
            kwargs["proxy"] = None
    if kind == "runners":
        notices: Any = Notices()
        with notices, contextlib.redirect_stdout(notices):
            return invoke(function, args, kwargs)
    value = invoke(function, args, kwargs)
    if kind == "pillar" and not value:
        # Some external pillars return nothing, and change the pillar that they are given.
        before = link.ask("pillar")
        return {key: item for key, item in args[1].items() if key not in before or before[key] != item}
    return value


def invoke(function: loader.Function, args: List[Any], kwargs: Dict[str, Any]) -> Any:
    try:
        return function(*args, **kwargs)
    except TypeError:
        try:
            inspect.signature(function).bind(*args, **kwargs)
        except TypeError as mismatch:
            raise MisuseError(mismatch) from None
        raise


def explain(error: BaseException, path: str) -> Dict[str, Any]:
    """Describe an exception. Only the detail may hold values."""
    about: Dict[str, Any] = {"problem": type(error).__name__, "detail": str(error)}
    if isinstance(error, loader.DeclinedError):
        about.update({"class": "declined", "problem": "__virtual__ returned False"})
    elif isinstance(error, (MisuseError, SaltInvocationError)):
        about.update({"class": "misused"})
        if isinstance(error, MisuseError):
            about["problem"] = "TypeError"
    elif isinstance(error, CommandExecutionError):
        about["class"] = "reported"
    elif isinstance(error, ImportError) and error.name:
        about.update(problem=f"{type(error).__name__}: {error}", detail="")

    homes = tuple(map(loader.home, [path, *loader.imported]))
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename.startswith(homes):
            about.update(file=frame.f_code.co_filename, line=line)
    if isinstance(error, SyntaxError) and (error.filename == path or os.path.isfile(error.filename or "")):
        about.update(file=error.filename, line=error.lineno, detail=error.msg)
    return about
