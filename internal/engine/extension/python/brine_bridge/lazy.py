"""Module attributes that are computed on use. Python 3.6 has no __getattr__ for modules."""

import importlib
import sys
from types import ModuleType
from typing import Any, Dict, Optional


def import_on_use(package: str, moved: Optional[Dict[str, str]] = None) -> None:
    """Let a package's modules be used without an import, as Salt's happen to have been imported.

    moved maps further names to the "module.attribute" that each stands for.
    """

    class Package(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if moved and name in moved:
                module, _, attribute = moved[name].partition(".")
                return getattr(importlib.import_module(f"{package}.{module}"), attribute)
            if not name.startswith("__"):
                try:
                    return importlib.import_module(f"{package}.{name}")
                except ModuleNotFoundError:
                    pass
            raise AttributeError(f"Brine's salt package has no {package}.{name}")

    sys.modules[package].__class__ = Package
