"""The py renderer."""

from types import ModuleType
from typing import Any, Dict

from brine_bridge import loader, state


def run(path: str, source: str, given: Dict[str, Any]) -> Any:
    """Return what the run() of a source returns."""
    ours = {"salt": loader.functions, "grains": state.grains, "pillar": state.pillar, "opts": state.opts}
    ours.update({f"__{name}__": value for name, value in ours.items()})
    names = vars(ModuleType("salt.loaded.script"))
    names.update({**ours, **given}, __file__=path, __context__=state.context, __utils__=loader.utils)
    exec(compile(source, path, "exec"), names)
    # As in Salt, salt['cmd.run'] works in run() though the file has imported the package salt.
    if isinstance(names["salt"], ModuleType):
        names["salt"] = loader.functions
    if not callable(names.get("run")):
        raise NameError("it has no function run()")
    return names["run"]()
