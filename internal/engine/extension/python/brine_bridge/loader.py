"""Loads extensions by Salt's rules, and gives them __salt__ and the other injected names."""

import importlib
import importlib.util
import os
import sys
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, Callable, Dict, Iterator, List, Mapping

from brine_bridge import state
from brine_bridge.link import link

Function = Callable[..., Any]

# Brine's first message.
setup: Dict[str, Any] = {}


class DeclinedError(Exception):
    """An extension's __virtual__ refused this host."""


class Extension:
    """One imported file or package."""

    def __init__(self, kind: str, name: str, path: str) -> None:
        self.kind, self.name, self.path = kind, name, path
        self.module = self._import()
        self.names: List[str] = []  # what it is called; empty until __virtual__ has agreed
        self._initialized = self._preparing = False
        self._inject()

    def _import(self) -> ModuleType:
        tag = {"modules": "module"}.get(self.kind, self.kind)
        spec = importlib.util.spec_from_file_location(f"salt.loaded.ext.{tag}.{self.name}", self.path)
        if spec is None or spec.loader is None:
            raise ImportError(self.path)
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        folder = os.path.dirname(home(self.path))
        sys.path.append(folder)  # for its siblings; last, so that it cannot hide a library
        try:
            spec.loader.exec_module(module)
        finally:
            sys.path.remove(folder)
        return module

    def _inject(self) -> None:
        names = vars(self.module)
        # Salt gives grains no __salt__, so they often build their own.
        if self.kind != "grains" or "__salt__" not in names:
            names["__salt__"] = functions
        names.update(
            __opts__=state.Fetched("opts", names.get("__opts__")),
            __grains__=state.grains,
            __pillar__=state.pillar,
            __context__=state.context,
            __utils__=utils,
        )
        if self.kind == "states":
            names["__states__"] = states
        if self.kind == "runners":
            names["__jid_event__"] = SimpleNamespace(fire_event=_report_progress)

    def prepare(self) -> None:
        """Run __init__ and __virtual__, unless they are what led here."""
        if not self._preparing:
            self._preparing = True
            try:
                self._prepare()
            finally:
                self._preparing = False

    def _prepare(self) -> None:
        names, before = vars(self.module), dict(state.context)
        state.prepared.add(self.path)
        self.names = []
        if "__init__" in names and (setup["serves_many"] or not self._initialized):
            names["__init__"](names["__opts__"].value())
            self._initialized = True
        verdict, reason = names.get("__virtual__", lambda: self.name)(), None
        if isinstance(verdict, tuple):
            verdict, reason = (*verdict, None)[:2]
        if not verdict:
            raise DeclinedError(reason or "")
        name = verdict if isinstance(verdict, str) else names.get("__virtualname__", self.name)
        self.names = [name, *names.get("__virtual_aliases__", ())]
        if not setup["serves_many"]:
            state.initial_context.update(item for item in state.context.items() if item[0] not in before)

    def functions(self) -> Dict[str, str]:
        """Map the name of each public function to its attribute."""
        names = vars(self.module)
        aliases = names.get("__func_alias__", {})
        return {
            aliases.get(attribute, attribute): attribute
            for attribute in names.get("__load__", names.get("__all__", sorted(names)))
            if not attribute.startswith("_") and self._owns(names.get(attribute))
        }

    def _owns(self, value: Any) -> bool:
        if not isinstance(value, FunctionType):
            return False
        return self.kind == "utils" or (value.__module__ or "").startswith("salt.loaded.")


def _report_progress(event: Dict[str, Any], tag: str) -> None:
    link.note(str(event.get("message", event)))


def home(path: str) -> str:
    """Return the file, or the package's folder, that holds an extension."""
    return os.path.dirname(path) if os.path.basename(path) == "__init__.py" else path


imported: Dict[str, Extension] = {}


def load(place: Dict[str, Any], afresh: bool = False) -> Extension:
    """Return the extension of a kind, name and path, ready for the present job."""
    path = place["path"]
    if path not in imported:
        imported[path] = Extension(place["kind"], place["name"], path)
    extension = imported[path]
    if extension.kind == "states":
        vars(extension.module).update(state.fetched["state"])
    if afresh or not extension.names or (setup["serves_many"] and path not in state.prepared):
        extension.prepare()
    return extension


def remote(name: str, topic: str = "call") -> Function:
    """Return a function that Brine runs."""

    def call(*args: Any, **kwargs: Any) -> Any:
        kwargs = {key: value for key, value in kwargs.items() if not key.startswith("__pub_")}
        reply = link.exchange(topic, name=name, args=list(args), kwargs=kwargs)
        if topic == "call" and (reply["retcode"] or name.startswith("cmd.")):
            state.context["retcode"] = reply["retcode"]
        if name.startswith(("grains.", "saltutil.")):
            state.fetched.pop("grains", None)
            state.fetched.pop("pillar", None)
        return reply["value"]

    call.__name__ = name.rpartition(".")[2]
    return call


def remote_state(name: str) -> Function:
    """Return a state function that Brine runs."""

    def call(*args: Any, **kwargs: Any) -> Any:
        opts = state.fetched.get("opts")
        test = None if opts is None else bool(opts.get("test"))
        result = link.ask("state_call", name=name, args=list(args), kwargs=kwargs, test=test)
        state.fetched.pop("grains", None)
        return result

    return call


class Members:
    """The functions of one module, as attributes."""

    def __init__(self, table: Mapping[str, Function], module: str) -> None:
        self._table, self._module = table, module

    def __getattr__(self, function: str) -> Function:
        try:
            return self._table[f"{self._module}.{function}"]
        except KeyError:
            raise AttributeError(f"{self._module}.{function}") from None


class Functions(Mapping[str, Function]):
    """__salt__ or __states__, whose questions start with prefix."""

    def __init__(self, prefix: str, proxy: Callable[[str], Function]) -> None:
        self._find, self._names, self._proxy = prefix + "find", prefix + "names", proxy

    def __getitem__(self, name: str) -> Function:
        place = state.fetched.get((self._find, name)) or link.ask(self._find, name=str(name))
        if not place:
            raise KeyError(name)
        state.fetched[self._find, name] = place
        if place is True:
            return self._proxy(name)
        function: Function = getattr(load(place).module, place["attribute"])
        return function

    def __getattr__(self, module: str) -> Members:
        if module.startswith("_"):
            raise AttributeError(module)
        return Members(self, module)

    def __iter__(self) -> Iterator[str]:
        return iter(link.ask(self._names))

    def __len__(self) -> int:
        return len(link.ask(self._names))

    def __bool__(self) -> bool:
        return True  # Counting would load every module.


class Utils:
    """__utils__: the functions of _utils, and then those of salt.utils."""

    def __getitem__(self, name: str) -> Any:
        module, _, function = name.partition(".")
        for extension in self._candidates(module):
            attribute = extension.functions().get(function)
            if attribute and module in extension.names:
                return getattr(extension.module, attribute)
        try:
            return getattr(importlib.import_module("salt.utils." + module), function)
        except (ImportError, AttributeError):
            raise KeyError(name) from None

    def __contains__(self, name: str) -> bool:
        try:
            self[name]
        except KeyError:
            return False
        return True

    def _candidates(self, module: str) -> Iterator[Extension]:
        for name, path in sorted(setup["utils"].items(), key=lambda item: item[0] != module):
            try:
                yield load({"kind": "utils", "name": name, "path": path})
            except Exception as error:
                if name == module and not isinstance(error, DeclinedError):
                    raise


functions, states, utils = Functions("", remote), Functions("state_", remote_state), Utils()
