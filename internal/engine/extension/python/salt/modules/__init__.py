"""salt.modules.NAME stands for Brine's built-in module of that name.

Every name can be imported, since extensions import modules that they never use. A function that
Brine lacks fails when it is called.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Optional

from brine_bridge import loader
from brine_bridge.lazy import import_on_use

# Files of Salt's whose module has another name, and the private functions that grains use.
MODULES = {
    "cmdmod": "cmd",
    "sysmod": "sys",
    "logmod": "log",
    "aptpkg": "pkg",
    "yumpkg": "pkg",
    "systemd_service": "service",
}
PRIVATE = {
    "cmd._run_quiet": "cmd.run",
    "cmd._run_all_quiet": "cmd.run_all",
    "cmd._run": "cmd.run_all",
    "cmd._retcode_quiet": "cmd.retcode",
}


class Builtin(ModuleType):
    def __getattr__(self, function: str) -> loader.Function:
        if function.startswith("__"):
            raise AttributeError(function)
        module = self.__name__.rpartition(".")[2]
        name = f"{MODULES.get(module, module)}.{function.rstrip('_')}"
        return loader.remote(PRIVATE.get(name, name), "call_builtin")


class Importer:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Optional[ModuleSpec]:
        importer: Any = self
        return ModuleSpec(name, importer) if name.rpartition(".")[0] == __name__ else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return Builtin(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """There is no code to run."""


sys.meta_path.insert(0, Importer())
import_on_use(__name__)
