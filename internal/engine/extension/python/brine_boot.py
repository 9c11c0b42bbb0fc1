"""Starts a worker, and makes the sources that Brine sent importable."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, BinaryIO, Dict, Optional


class Importer:
    """Serves brine_bridge and salt from memory, ahead of any Salt on the host."""

    def __init__(self, sources: Dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Optional[ModuleSpec]:
        stem = name.replace(".", "/")
        loader: Any = self
        for origin in (stem + "/__init__.py", stem + ".py"):
            if origin in self.sources:
                return ModuleSpec(name, loader, origin=origin, is_package=origin != stem + ".py")
        if name.startswith("salt.") and not name.startswith("salt.loaded."):
            raise ModuleNotFoundError(f"No module named {name!r} in Brine's salt package", name=name)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        origin = getattr(module.__spec__, "origin", "")
        exec(compile(self.sources[origin], "<brine>/" + origin, "exec"), vars(module))


def main(requests: BinaryIO, setup: Dict[str, Any]) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == "salt"]:
        del sys.modules[name]  # A .pth file of the host's may have imported it.
    sys.meta_path.insert(0, Importer(setup["sources"]))
    importlib.import_module("brine_bridge.worker").serve(requests, setup)
